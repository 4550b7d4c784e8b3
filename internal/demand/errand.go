package demand

import (
	"context"
	"time"
)

// errand is work that may outlast the tick that began it, by up to readTimeout.
type errand[T any] struct {
	done   chan struct{}
	cancel context.CancelFunc
	// result and took are set once it is done.
	result T
	took   time.Duration
}

// send begins an errand. At its end it rings the bell, which must have room for one ring.
func send[T any](ctx context.Context, bell chan<- struct{}, work func(context.Context) T) *errand[T] {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
	e, began := &errand[T]{done: make(chan struct{}), cancel: cancel}, time.Now()
	go func() {
		defer cancel()
		e.result = work(ctx)
		e.took = time.Since(began)
		close(e.done)
		select {
		case bell <- struct{}{}:
		default:
		}
	}()
	return e
}

func (e *errand[T]) finished() bool {
	select {
	case <-e.done:
		return true
	default:
		return false
	}
}
