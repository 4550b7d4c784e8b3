package arrivals

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

const start Minute = 28_000_000

func TestTheTablesFillTheCellsAndThePartsTheInputs(t *testing.T) {
	parts := 0
	for _, part := range Parts {
		parts += part.Width()
	}
	if inputs, _ := Widths(); firstCells[tableCount] != cellCount || parts != inputs {
		t.Errorf("%d cells, and %d inputs of %d", firstCells[tableCount], parts, inputs)
	}
}

func TestLog2IsClose(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := rapid.Float32Range(1e-12, 1e12).Draw(t, "x")
		if math.Abs(float64(log2(x))-math.Log2(float64(x))) > 0.01 {
			t.Fatal(log2(x))
		}
	})
}

var gaps = rapid.OneOf(rapid.Int64Range(0, 200), rapid.Int64Range(0, 90_000), rapid.Int64Range(0, 2_000_000))

func TestMarksHoldTheLastWeek(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var m marks
		called, now := map[Minute]bool{}, start
		for _, gap := range rapid.SliceOfN(gaps, 1, 40).Draw(t, "gaps") {
			now += 1 + Minute(gap/60)
			m.mark(now)
			called[now] = true
		}
		for at := now - week - 64; at < now+100; at++ {
			if (m.at(at) == 1) != called[at] || (m.span(at-62, 63)>>62 == 1) != called[at] {
				t.Fatalf("wrong %d minutes before the latest", now-at)
			}
		}
	})
}

func TestEveryContextHasACellAndAskingChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h, second := New(start), int64(start)*60
		for _, gap := range rapid.SliceOfN(gaps, 1, 12).Draw(t, "gaps") {
			second += gap
			h.Call(second, rapid.Int64Range(1, 1e9).Draw(t, "calls"))
			at, before := Minute(second/60)+1+Minute(gaps.Draw(t, "ahead")/60), *h
			for table, index := range h.contexts(at) {
				if index < firstCells[table] || index >= firstCells[table+1] {
					t.Fatalf("table %d reaches into another", table)
				}
			}
			inputs := h.MoreInputs(h.Inputs(at, nil))
			if *h != before || slices.ContainsFunc(inputs, func(x float32) bool { return !(x > -40 && x < 40) }) {
				t.Fatalf("got %v", inputs)
			}
		}
	})
}

func TestCountsWorkedByHand(t *testing.T) {
	// Calls in minutes 2, 5 and 8: an age of 3 was reached twice, and had a call both times.
	h := New(start)
	for _, minute := range []Minute{2, 5, 8} {
		h.Call(int64(start+minute)*60, 1)
	}
	two, three := h.Cells[firstCells[byFineAge]+2], h.Cells[firstCells[byFineAge]+3]
	if two.Happened > 1e-6 || two.Seen != three.Seen || math.Abs(float64(three.Happened)-1.999) > 1e-6 || h.Known != 9 {
		t.Errorf("got %+v and %+v in %d minutes", two, three, h.Known)
	}
	if h.Pauses[0] != 3 || h.Pauses[2] != oldest || h.RunFrom != start+8 {
		t.Errorf("the pauses are %v, and the run is from %d", h.Pauses, h.RunFrom-start)
	}
}
