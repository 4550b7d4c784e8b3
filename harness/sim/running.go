package sim

import "time"

// execution is a request that a replica is serving.
type execution struct {
	endsAt time.Duration
	// countedAt is when the gateway counted it as started.
	countedAt time.Duration
	replica   *replica
	// cores is its mean use of CPU.
	cores  float32
	failed bool
}

// executions is a heap by endsAt. container/heap would allocate for each request.
type executions []execution

func (h executions) nextEnd() time.Duration {
	if len(h) == 0 {
		return never
	}
	return h[0].endsAt
}

func (h *executions) push(e execution) {
	*h = append(*h, e)
	items, at := *h, len(*h)-1
	for at > 0 && items[(at-1)/2].endsAt > e.endsAt {
		items[at], at = items[(at-1)/2], (at-1)/2
	}
	items[at] = e
}

func (h *executions) pop() execution {
	items, size := *h, len(*h)-1
	first, last, at := items[0], items[size], 0
	for child := 1; child < size; child = 2*at + 1 {
		if child+1 < size && items[child+1].endsAt < items[child].endsAt {
			child++
		}
		if items[child].endsAt >= last.endsAt {
			break
		}
		items[at], at = items[child], child
	}
	items[at], *h = last, items[:size]
	return first
}
