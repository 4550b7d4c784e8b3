package history

import (
	"fmt"
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestASpanIsSpreadEvenlyHoweverFarBackItReaches(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		from := time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC)
		g := newGrid(Request{From: from, To: from.Add(time.Hour), Step: time.Minute})
		rows, err := newTable(g, dir)
		if err != nil {
			t.Fatal(err)
		}
		defer rows.spool.Close()
		spans := map[string]span{}
		for step := range g.count {
			if rapid.Bool().Draw(t, "called") {
				s := span{first: rapid.IntRange(0, step).Draw(t, "first"), until: g.end(step), calls: rapid.Int64Range(1, 1e9).Draw(t, "calls"), mean: 0.25}
				spans[fmt.Sprint(step)] = s
				rows.add(fmt.Sprint(step), s)
			}
			if err := rows.advance(step); err != nil {
				t.Fatal(err)
			}
		}
		if err := rows.finish(); err != nil {
			t.Fatal(err)
		}
		totals, all := map[string]int64{}, int64(0)
		for row, err := range rows.rows {
			s, at := spans[row.Function], row.Start.Sub(g.origin)
			even := float64(s.calls) / (s.until - g.start(s.first)).Minutes()
			if err != nil || row.Start.Before(from) || at < g.start(s.first) || at >= s.until || math.Abs(float64(row.Calls)-even) > 1 || row.MeanSeconds != s.mean {
				t.Fatalf("%+v, %v, from %+v", row, err, s)
			}
			totals[row.Function], all = totals[row.Function]+row.Calls, all+row.Calls
		}
		for name, s := range spans {
			if s.first >= g.first && totals[name] != s.calls {
				t.Fatalf("%d calls from %+v", totals[name], s)
			}
		}
		if all != rows.calls {
			t.Fatalf("the rows have %d calls, and the table says %d", all, rows.calls)
		}
	})
}
