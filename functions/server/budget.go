package server

import (
	"context"
	"runtime"
	"sync"
)

// These keep a replica inside 128 MiB. Bodies and jobs have a budget each: with a single one,
// requests that hold a body could all wait for memory that only they can release.
const (
	// MaxBody is the most that a Function may accept.
	MaxBody = 8 << 20
	// MaxJobMemory is the memory that all running jobs share.
	MaxJobMemory = 48 << 20
	// HeapLimit is the soft limit to give the garbage collector.
	HeapLimit = 88 << 20

	bodyMemory = 2 * (MaxBody + 1)
	// An amount up to this never waits, since maxConnections bounds the total.
	unbudgeted = 16 << 10
	// Garbage of this size is collected before its memory is promised to anyone else.
	collectFrom = 8 << 20
)

// budget hands out bytes in the order asked, so that small requests cannot starve a large one.
type budget struct {
	turn  chan struct{} // held by the first in line
	freed chan struct{} // wakes it

	mu   sync.Mutex
	free int
}

func newBudget(size int) *budget {
	return &budget{turn: make(chan struct{}, 1), freed: make(chan struct{}, 1), free: size}
}

// lease is a request's share of a budget. The zero value holds nothing.
type lease struct {
	budget *budget
	size   int
}

func (b *budget) reserve(ctx context.Context, size int) (lease, error) {
	if size <= unbudgeted {
		return lease{}, nil
	}
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return lease{}, ctx.Err()
	}
	for !b.take(size) {
		select {
		case <-b.freed:
		case <-ctx.Done():
			return lease{}, ctx.Err()
		}
	}
	return lease{b, size}, nil
}

func (b *budget) take(size int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if size > b.free {
		return false
	}
	b.free -= size
	return true
}

// shrink gives back all but keep bytes. What they held must be unreachable by now.
func (l *lease) shrink(keep int) {
	surplus := l.size - keep
	if surplus <= 0 {
		return
	}
	if surplus >= collectFrom {
		runtime.GC()
	}
	l.size = keep
	l.budget.mu.Lock()
	l.budget.free += surplus
	l.budget.mu.Unlock()
	select {
	case l.budget.freed <- struct{}{}:
	default:
	}
}
