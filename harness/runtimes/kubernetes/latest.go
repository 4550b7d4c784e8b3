package kubernetes

import (
	"context"
	"sync"
)

// latest holds what a watch last said of something, for others to wait on. Its zero value is ready to use.
type latest[T any] struct {
	mu      sync.Mutex
	value   T
	changed chan struct{}
}

func (l *latest[T]) get() T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.value
}

func (l *latest[T]) set(value T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.value = value
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}

// await returns the value once it meets the condition, or else the last one when ctx ends.
func (l *latest[T]) await(ctx context.Context, condition func(T) bool) (value T, met bool) {
	for {
		l.mu.Lock()
		if l.changed == nil {
			l.changed = make(chan struct{})
		}
		value, changed := l.value, l.changed
		l.mu.Unlock()
		if met := condition(value); met || ctx.Err() != nil {
			return value, met
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
