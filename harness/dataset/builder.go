package dataset

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/plain"
	"github.com/thaw/thaw/internal/table"
)

// omission is what a row had that kept it from being a record.
type omission string

const (
	noUsage       omission = "no reading of CPU or memory"
	noLimit       omission = "no CPU or memory limit"
	noLatency     omission = "no latency"
	failedNoUsage omission = "a failure and no reading of CPU or memory"
)

var omissions = []omission{noUsage, noLimit, noLatency, failedNoUsage}

func (o omission) opening() string { return fmt.Sprintf("Left out, with %s: ", o) }

const repeatNote = "Records that were given twice, as the same file or a copy, were counted once."

type identity struct {
	name   string
	limits openfaas.Limits
}

// builder gathers a dataset, from files or from other datasets.
type builder struct {
	sources   []string
	functions []Function
	indices   map[identity]int32
	records   []Record
	// cold may have functions that never get a record, and so are no part of the dataset.
	cold    map[identity]int64
	notes   map[string]bool
	leftOut map[omission]int64
	// spellings has each name as it was first written, by its folded form.
	spellings map[string]string
}

func newBuilder() *builder {
	return &builder{
		indices: map[identity]int32{}, cold: map[identity]int64{}, notes: map[string]bool{},
		leftOut: map[omission]int64{}, spellings: map[string]string{},
	}
}

func (b *builder) spell(name string) string {
	folded := table.FoldName(name)
	if _, known := b.spellings[folded]; !known {
		b.spellings[folded] = name
	}
	return b.spellings[folded]
}

func (b *builder) index(id identity) int32 {
	index, known := b.indices[id]
	if !known {
		index = int32(len(b.functions))
		b.indices[id], b.functions = index, append(b.functions, Function{Name: id.name, Limits: id.limits})
	}
	return index
}

func (b *builder) note(format string, args ...any) { b.notes[fmt.Sprintf(format, args...)] = true }

// adoptNote takes a count of rows back from its sentence, which is all that a stored dataset keeps of it.
func (b *builder) adoptNote(note string) {
	for _, why := range omissions {
		if rest, found := strings.CutPrefix(note, why.opening()); found {
			count, _, _ := strings.Cut(rest, " ")
			if rows, err := strconv.ParseInt(strings.ReplaceAll(count, ",", ""), 10, 64); err == nil {
				b.leftOut[why] += rows
				return
			}
		}
	}
	b.notes[note] = true
}

func (b *builder) dataset() *Dataset {
	for i, f := range b.functions {
		b.functions[i].ColdStarts = b.cold[identity{f.Name, f.Limits}]
	}
	for why, rows := range b.leftOut {
		b.note("%s%s.", why.opening(), plain.Plural(rows, "row"))
	}
	return &Dataset{Sources: b.sources, Functions: b.functions, Records: b.records, Notes: slices.Sorted(maps.Keys(b.notes))}
}
