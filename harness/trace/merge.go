package trace

import (
	"container/heap"
	"iter"
	"time"
)

type head struct {
	entry
	run *scanner
}

// heads is a heap of each run's next entry.
type heads []head

func (h heads) Len() int           { return len(h) }
func (h heads) Less(i, j int) bool { return compareEntries(h[i].entry, h[j].entry) < 0 }
func (h heads) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *heads) Push(x any)        { *h = append(*h, x.(head)) }

func (h *heads) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

// merge yields the entries of sorted runs in order.
func merge(runs []scanner) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		var next heads
		for i := range runs {
			if e, ok := runs[i].next(); ok {
				heap.Push(&next, head{e, &runs[i]})
			}
		}
		for len(next) > 0 && yield(next[0].entry) {
			var ok bool
			if next[0].entry, ok = next[0].run.next(); ok {
				heap.Fix(&next, 0)
			} else {
				heap.Pop(&next)
			}
		}
	}
}

// addUpSteps yields one entry for each step that has calls, with the mean exec of those that have one.
func addUpSteps(ordered iter.Seq[entry]) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		var step entry
		var timed float64
		for e := range ordered {
			if e.at != step.at {
				if step.count > 0 && !yield(step) {
					return
				}
				step, timed = entry{at: e.at}, 0
			}
			step.count += e.count
			if e.exec > 0 {
				weight := float64(max(e.count, 1))
				timed += weight
				step.exec += time.Duration(float64(e.exec-step.exec) * weight / timed)
			}
		}
		if step.count > 0 {
			yield(step)
		}
	}
}
