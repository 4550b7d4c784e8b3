package dataset

import "slices"

// Join gives what reading the datasets' files together would, and changes none of them. A dataset that repeats
// an earlier one counts once. The result is nil if there are none, and the dataset itself if there is one.
func Join(datasets ...*Dataset) *Dataset {
	switch len(datasets) {
	case 0:
		return nil
	case 1:
		return datasets[0]
	}
	b := newBuilder()
	var distinct []*Dataset
	records := 0
	for _, d := range datasets {
		if slices.ContainsFunc(distinct, d.repeats) {
			b.note(repeatNote)
			continue
		}
		distinct, records = append(distinct, d), records+len(d.Records)
	}
	b.records = make([]Record, 0, records)
	for _, d := range distinct {
		b.adopt(d)
	}
	return b.dataset()
}

func (d *Dataset) repeats(other *Dataset) bool {
	return slices.Equal(d.Functions, other.Functions) && slices.Equal(d.Records, other.Records)
}

func (b *builder) adopt(d *Dataset) {
	b.sources = append(b.sources, d.Sources...)
	for _, note := range d.Notes {
		b.adoptNote(note)
	}
	indices := make([]int32, len(d.Functions))
	for i, f := range d.Functions {
		id := identity{b.spell(f.Name), f.Limits}
		indices[i] = b.index(id)
		b.cold[id] += f.ColdStarts
	}
	for _, record := range d.Records {
		record.Function = indices[record.Function]
		b.records = append(b.records, record)
	}
}
