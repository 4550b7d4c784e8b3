package dataset

import (
	"io"
	"testing"

	"github.com/thaw/thaw/harness/dataset/datasettest"
)

// thesisRecords is the size of the thesis's training set.
const thesisRecords = 500_000

func BenchmarkRead500k(b *testing.B) {
	path := datasettest.File(b, thesisRecords, 1)
	b.ReportAllocs()
	for b.Loop() {
		mustRead(b, path)
	}
}

func BenchmarkPrepare500k(b *testing.B) {
	d := mustRead(b, datasettest.File(b, thesisRecords, 1))
	b.ReportAllocs()
	for b.Loop() {
		d.Prepare(slo)
	}
}

func BenchmarkWriteCSV500k(b *testing.B) {
	table := mustRead(b, datasettest.File(b, thesisRecords, 1)).Prepare(slo)
	b.ReportAllocs()
	for b.Loop() {
		if err := table.WriteCSV(io.Discard); err != nil {
			b.Fatal(err)
		}
	}
}
