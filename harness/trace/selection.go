package trace

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/thaw/thaw/harness/workload"
	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/suggest"
	"github.com/thaw/thaw/internal/table"
)

func (s Selection) check() error {
	const lastDay = int(longestSourceSpan / durations.Day)
	switch {
	case s.DateOrder != "" && dateOrders[s.DateOrder] == unambiguous:
		return fmt.Errorf("--date-order is %q: want dmy or mdy", s.DateOrder)
	case s.Sample < 0:
		return fmt.Errorf("--sample %d: want 1 or more functions", s.Sample)
	case min(s.FirstDay, s.LastDay) < 0 || max(s.FirstDay, s.LastDay) > lastDay || s.LastDay > 0 && s.LastDay < s.FirstDay:
		return fmt.Errorf("--days %d-%d: want days from 1 to %d, the earlier one first", s.FirstDay, s.LastDay, lastDay)
	}
	return nil
}

// inPart takes a folded name.
func (s Selection) inPart(name string) bool {
	return s.Parts == 0 || workload.Key(0, "part of "+name)[0]%uint64(s.Parts) == uint64(s.Part-1)
}

func (s Selection) hasDays() bool { return s.FirstDay > 0 || s.LastDay > 0 }

// candidate is a function of the source whose name is selected.
type candidate struct {
	// function is nil once the sample has passed it over.
	function *Function
	called   bool
	rank     uint64
}

// roster decides, as their names stream by, which functions are kept.
type roster struct {
	selection Selection
	store     *store
	// names are folded, as OpenFaaS has them, and hold nil for those that are not selected.
	// spellings save foldeding the others on every row.
	names, spellings map[string]*candidate
	// exact and wild are the selection's names folded, without a * and with one. matched are those that found a function.
	exact, matched map[string]bool
	wild           []string
	// kept have a call. While sampling there are up to twice too many, and none that ranks after the cutoff.
	kept   []*candidate
	cutoff uint64
}

func newRoster(selection Selection, store *store) *roster {
	r := &roster{
		selection: selection, store: store, cutoff: 1<<64 - 1,
		names: map[string]*candidate{}, spellings: map[string]*candidate{},
		exact: map[string]bool{}, matched: map[string]bool{},
	}
	for _, pattern := range selection.Functions {
		if pattern = table.FoldName(pattern); strings.Contains(pattern, "*") {
			r.wild = append(r.wild, pattern)
		} else {
			r.exact[pattern] = true
		}
	}
	return r
}

// find is nil for a function that is not wanted.
func (r *roster) find(name []byte) (*candidate, error) {
	c, known := r.names[string(name)]
	if !known {
		c, known = r.spellings[string(name)]
	}
	if !known {
		text := string(name)
		if err := checkName(text, max(len(r.names), len(r.spellings))); err != nil {
			return nil, err
		}
		folded := table.FoldName(text)
		if c, known = r.names[folded]; !known && r.selects(folded) && r.selection.inPart(folded) {
			c = &candidate{function: &Function{Name: text}}
		}
		if r.names[folded] = c; text != folded {
			r.spellings[text] = c
		}
	}
	if c == nil || c.function == nil {
		return nil, nil
	}
	return c, nil
}

// checkName is for a name that is new after so many others.
func checkName(name string, others int) error {
	if others >= mostNames {
		return fmt.Errorf("the trace names over %d functions: does that column hold something else, such as a request's id?", mostNames)
	}
	return table.CheckName(name)
}

// selects takes a folded name.
func (r *roster) selects(name string) bool {
	if len(r.selection.Functions) == 0 {
		return true
	}
	selected, full := false, name
	if !strings.Contains(name, ".") {
		full += defaultSuffix
	}
	for _, spelling := range []string{name, full} {
		if r.exact[spelling] {
			r.matched[spelling], selected = true, true
		}
	}
	for _, pattern := range r.wild {
		if matches(pattern, name) || strings.HasSuffix(pattern, defaultSuffix) && matches(pattern, full) {
			r.matched[pattern], selected = true, true
		}
	}
	return selected
}

// matches is for a pattern with at least one *.
func matches(pattern, name string) bool {
	parts := strings.Split(pattern, "*")
	name, ok := strings.CutPrefix(name, parts[0])
	for _, part := range parts[1 : len(parts)-1] {
		if ok {
			_, name, ok = strings.Cut(name, part)
		}
	}
	return ok && strings.HasSuffix(name, parts[len(parts)-1])
}

// admit is told of a function's first call.
func (r *roster) admit(c *candidate) error {
	c.called = true
	size := r.selection.Sample
	if size > 0 {
		if c.rank = workload.Key(r.selection.Seed, c.function.Name)[0]; c.rank > r.cutoff {
			c.function = nil
			return nil
		}
	}
	r.kept = append(r.kept, c)
	if len(r.kept) > mostFunctions && (size == 0 || size > mostFunctions) {
		return tooLarge("it has over %d functions", mostFunctions)
	}
	if len(r.kept)/2 >= size {
		r.trim()
	}
	return nil
}

// trim cuts those kept down to the sample.
func (r *roster) trim() {
	size := r.selection.Sample
	if size == 0 || len(r.kept) <= size {
		return
	}
	slices.SortFunc(r.kept, func(a, b *candidate) int { return cmp.Compare(a.rank, b.rank) })
	for _, c := range r.kept[size:] {
		r.store.discard(&c.function.series)
		c.function = nil
	}
	r.kept, r.cutoff = r.kept[:size], r.kept[size-1].rank
}

// functions are those chosen, once every call has been seen.
func (r *roster) functions() []*Function {
	r.trim()
	functions := make([]*Function, len(r.kept))
	for i, c := range r.kept {
		functions[i] = c.function
	}
	slices.SortFunc(functions, func(a, b *Function) int { return strings.Compare(a.Name, b.Name) })
	return functions
}

// chosen finds one of the functions by its name, or is nil.
func (r *roster) chosen(name []byte) *Function {
	if c := r.names[table.FoldName(string(name))]; c != nil && c.called {
		return c.function
	}
	return nil
}

// idle counts the selected functions that have no call.
func (r *roster) idle() int {
	idle := 0
	for _, c := range r.names {
		if c != nil && !c.called {
			idle++
		}
	}
	return idle
}

// unmatched are the selection's names that found no function.
func (r *roster) unmatched() []string {
	return slices.DeleteFunc(slices.Clone(r.selection.Functions), func(pattern string) bool { return r.matched[table.FoldName(pattern)] })
}

// whyNone explains a selection that kept nothing.
func (r *roster) whyNone() error {
	where := ""
	if r.selection.hasDays() {
		where = " on the selected days"
	}
	if r.selection.Parts > 0 {
		where += fmt.Sprintf(" in part %d/%d", r.selection.Part, r.selection.Parts)
	}
	switch {
	case len(r.selection.Functions) == 0 || len(r.names) == 0:
		return fmt.Errorf("the trace has no calls%s", where)
	case len(r.matched) > 0:
		return fmt.Errorf("the selected functions have no calls%s; %d of the trace's other functions were not selected", where, len(r.names)-r.idle())
	}
	first := r.selection.Functions[0]
	return NoMatchError{fmt.Errorf("none of the trace's %d functions%s matches %s: %s",
		len(r.names), where, table.Quote(first), suggest.Hint(first, slices.Sorted(maps.Keys(r.names))))}
}

// NoMatchError says that a trace was read, and has none of the functions selected.
type NoMatchError struct{ error }
