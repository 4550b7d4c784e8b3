package store

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/thaw/thaw/harness/dataset"
	"github.com/thaw/thaw/harness/dataset/datasettest"
	"github.com/thaw/thaw/harness/store/storetest"
	"github.com/thaw/thaw/internal/openfaas"
)

func sample(name string) *dataset.Dataset {
	return &dataset.Dataset{
		Sources: []string{name + ".csv"}, Notes: []string{"A note."},
		Functions: []dataset.Function{{Name: "fib"}, {Name: name, Limits: openfaas.Limits{MilliCPU: 500, MemoryBytes: 8 << 30}, ColdStarts: 2}},
		Records:   []dataset.Record{{Latency: 0.1, CPU: 0.2, Memory: 0.3, Function: 1}, {Latency: 2, CPU: 1, Failed: true}},
	}
}

func TestADatasetComesBackAsItWasStored(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		s := open(t, address)
		rapid.Check(t, func(t *rapid.T) {
			want := sample(rapid.StringMatching(`[^\x00]*`).Draw(t, "name"))
			want.Notes = rapid.SliceOf(rapid.String()).Draw(t, "notes")
			for range rapid.SampledFrom([]int{0, rowsPerInsert - 3, rowsPerInsert - 2, rowsPerInsert - 1, 2 * rowsPerInsert}).Draw(t, "more") {
				share := rapid.Float32Range(0, 1)
				want.Records = append(want.Records, dataset.Record{
					Latency: rapid.Float32Min(0).Draw(t, "latency"), CPU: share.Draw(t, "cpu"), Memory: share.Draw(t, "memory"),
					Function: rapid.Int32Range(0, 1).Draw(t, "function"), Failed: rapid.Bool().Draw(t, "failed"),
				})
			}
			id, err := s.AddTrace(t.Context(), want)
			if err != nil {
				t.Fatal(err)
			}
			if got, err := s.Dataset(t.Context(), id); err != nil || !cmp.Equal(want, got) {
				t.Fatal(err, cmp.Diff(want, got))
			}
		})
	})
}

func TestANameThatIsNotTextIsMended(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		s := open(t, address)
		id, err := s.AddTrace(t.Context(), sample("a\x00b\xff"))
		must(t, err)
		if got, err := s.Dataset(t.Context(), id); err != nil || got.Functions[1].Name != "a\uFFFDb\uFFFD" {
			t.Errorf("got %+v, %v", got, err)
		}
	})
}

func TestAFailureAtTheLastRecordStoresNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		s, data := open(t, address), sample("a")
		for i := range 3 * rowsPerInsert {
			data.Records = append(data.Records, dataset.Record{Latency: float32(3 + i)})
		}
		data.Records = append(data.Records, data.Records[0])
		_, err := s.db.Exec(`CREATE UNIQUE INDEX trap ON thaw_invocations (latency_seconds)`)
		must(t, err)
		if _, err := s.AddTrace(t.Context(), data); err == nil {
			t.Fatal("the last record was taken")
		}
		job, result := sampleJob()
		job.Evaluations = append(job.Evaluations, job.Training)
		if _, err := s.Save(t.Context(), job, result); err == nil {
			t.Fatal("the second dataset was taken")
		}
		for _, table := range []string{"thaw_traces", "thaw_functions", "thaw_invocations", "thaw_trainings"} {
			if rows := count(t, s, table); rows != 0 {
				t.Errorf("%s has %d rows", table, rows)
			}
		}
	})
}

func TestDeletingLeavesNothingAndReusesNoID(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		s, ctx := open(t, address), t.Context()
		job, result := sampleJob()
		id, err := s.Save(ctx, job, result)
		must(t, err)
		wantError(t, s.DeleteTrace(ctx, 2), ErrConflict)
		must(t, s.DeleteTraining(ctx, id))
		must(t, s.DeleteTrace(ctx, 1))
		must(t, s.DeleteTrace(ctx, 2))
		wantError(t, s.DeleteTrace(ctx, 2), ErrNotFound)
		for _, table := range []string{"thaw_traces", "thaw_functions", "thaw_invocations", "thaw_trainings", "thaw_inputs", "thaw_iterations"} {
			if rows := count(t, s, table); rows != 0 {
				t.Errorf("%s has %d rows", table, rows)
			}
		}
		if claim := enqueue(t, s); claim.ID == id {
			t.Errorf("%d was used again", id)
		}
	})
}

func TestPagesCoverEveryTraceOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		s := open(t, address)
		for range PageSize + 2 {
			_, err := s.AddTrace(t.Context(), sample("a"))
			must(t, err)
		}
		first, err := s.Traces(t.Context(), 0)
		if err != nil || len(first) != PageSize || first[0].ID != PageSize+2 {
			t.Fatalf("got %v, %v", first, err)
		}
		if rest, err := s.Traces(t.Context(), first[PageSize-1].ID); err != nil || len(rest) != 2 || rest[0].ID != 2 {
			t.Errorf("got %v, %v", rest, err)
		}
		_, err = s.Trace(t.Context(), math.MaxInt32)
		wantError(t, err, ErrNotFound)
	})
}

func Benchmark500000Records(b *testing.B) {
	data, err := dataset.Read(b.Context(), datasettest.File(b, 500_000, 1))
	must(b, err)
	for name, database := range map[string]func(testing.TB) string{"sqlite": storetest.SQLite, "postgres": storetest.Postgres} {
		b.Run(name, func(b *testing.B) {
			s := open(b, database(b))
			id, err := s.AddTrace(b.Context(), data)
			must(b, err)
			b.Run("store", func(b *testing.B) {
				for b.Loop() {
					_, err := s.AddTrace(b.Context(), data)
					must(b, err)
				}
			})
			b.Run("load", func(b *testing.B) {
				for b.Loop() {
					_, err := s.Dataset(b.Context(), id)
					must(b, err)
				}
			})
		})
	}
}
