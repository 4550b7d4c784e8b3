package report

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/results"
)

const intervalCaption = "An interval says how far a ratio might move with other arrivals of the same kind. One that holds 1× shows no difference."

func repeatsTitle(s results.Summary) string {
	return fmt.Sprintf("Ratios over %d repeats", len(s.Repeats))
}

func hasIntervals(arms []arm) bool {
	return slices.ContainsFunc(arms, func(a arm) bool { return a.Ratios != nil })
}

// intervalOf has nothing to show where a table has the two counts in place of a ratio.
func (c column) intervalOf(a arm) string {
	if ratio := a.Ratios[c.measure]; ratio.Value != nil && *ratio.Value > 0 {
		return gainIntervalCell(&ratio.Interval)
	}
	return noCell
}

func intervalTable(arms []arm) table {
	return func(write style) grid {
		g := grid{names: 1, header: []string{"\nPolicy", "Cold starts\nratio", intervalHeader, "Idle GiB·s\nratio", intervalHeader}}
		for i, r := range rows(arms, totals) {
			if a := arms[i]; a.Ratios != nil {
				g.rows = append(g.rows, []string{
					a.label(), coldStarts.toBaseline().cell(r, write), coldStarts.intervalOf(a), idleMemory.toBaseline().cell(r, write), idleMemory.intervalOf(a),
				})
			}
		}
		return g
	}
}

// turnTable has each arm's figures in each repeat, beside the baseline's in the same one.
func turnTable(s results.Summary, arms []arm) table {
	return func(write style) grid {
		g, columns := newGrid(arms, briefColumns, "Seed", "Policy", "Turn")
		for number, repeat := range s.Repeats {
			seed := strconv.FormatUint(repeat.Seed, 10)
			inRepeat := func(a *arm) *measure.Measures {
				if number >= len(a.Turns) || a.Unlike != nil {
					return nil
				}
				return &a.Turns[number].Measures
			}
			for i, r := range rows(arms, inRepeat) {
				// The order is that of the first run, and says nothing of the others'.
				turn := noCell
				if place := slices.Index(repeat.Order, arms[i].Policy); place >= 0 && arms[i].Run <= 1 {
					turn = strconv.Itoa(place + 1)
				}
				if r.own != nil {
					g.add(r, columns, write, seed, arms[i].label(), turn)
					seed = write.ditto(seed)
				}
			}
		}
		return g
	}
}
