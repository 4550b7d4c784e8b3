// Package dataset reads records of invocations, and prepares from them the table that q-resources learns from:
// table 7.3 of Kosakov 2025.
package dataset

import (
	"time"

	"github.com/thaw/thaw/internal/kmeans"
	"github.com/thaw/thaw/internal/openfaas"
)

// These bound a dataset. Read refuses more, and a caller of Join checks the sums first.
const (
	MostRecords   = 20_000_000
	MostFunctions = 100_000
)

// Dataset is invocations as they were read. It has at least one record.
type Dataset struct {
	// Sources are the files' and folders' names, without their directories.
	Sources   []string
	Functions []Function
	Records   []Record
	// Notes are sentences on what was left out or assumed, and the credit that public data are owed.
	Notes []string
}

// Function is a function under one pair of limits.
type Function struct {
	Name string
	// Limits are zero where the source does not give them.
	Limits     openfaas.Limits
	ColdStarts int64
}

// Record is one invocation.
type Record struct {
	// Latency is from end to end, in seconds.
	Latency float32
	// CPU and Memory are use relative to the limit, from 0 to 1.
	CPU, Memory float32
	// Function is an index into the dataset's.
	Function int32
	Failed   bool
}

// Label is a cluster of latencies.
type Label int

// The labels, in order of latency.
const (
	Low Label = iota
	Medium
	High
)

func (l Label) String() string { return kmeans.Level(l).String() }

// Table is a dataset with its latency labels and each function's adherence to an SLO.
type Table struct {
	*Dataset
	SLO time.Duration
	// Centres are those of the latency clusters, in seconds.
	Centres kmeans.Centres
	// Totals has an entry for each function.
	Totals []Totals
}

// Totals count one function's records.
type Totals struct {
	Invocations, AboveThreshold int64
}

// ViolationRate is the share of the records that failed or took longer than the SLO.
func (t Totals) ViolationRate() float64 {
	return float64(t.AboveThreshold) / float64(max(t.Invocations, 1))
}

// Prepare clusters the latencies and counts violations of the SLO.
func (d *Dataset) Prepare(slo time.Duration) *Table {
	t := &Table{Dataset: d, SLO: slo, Totals: make([]Totals, len(d.Functions))}
	latencies := make([]float32, len(d.Records))
	for i, record := range d.Records {
		latencies[i] = record.Latency
		if t.Totals[record.Function].Invocations++; !t.MeetsSLO(record) {
			t.Totals[record.Function].AboveThreshold++
		}
	}
	t.Centres = kmeans.Fit(latencies)
	return t
}

// MeetsSLO rounds the SLO as the latencies were, so that one of exactly the SLO meets it.
func (t *Table) MeetsSLO(record Record) bool {
	return !record.Failed && record.Latency <= float32(t.SLO.Seconds())
}

// Label is the record's cluster. Two distinct latencies are low and high, and a single one is low.
func (t *Table) Label(record Record) Label {
	return Label(t.Centres.Level(float64(record.Latency)))
}
