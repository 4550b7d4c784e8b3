package server

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"
)

func TestBudgetServesAllAndIsNeverExceeded(t *testing.T) {
	const size = 1 << 20
	rapid.Check(t, func(t *rapid.T) {
		b := newBudget(size)
		var used atomic.Int64
		var group sync.WaitGroup
		for _, amount := range rapid.SliceOfN(rapid.IntRange(unbudgeted+1, size), 1, 30).Draw(t, "amounts") {
			group.Go(func() {
				held, err := b.reserve(context.Background(), amount)
				if total := used.Add(int64(amount)); err != nil || total > size {
					t.Errorf("%d bytes in use, error %v", total, err)
				}
				runtime.Gosched()
				used.Add(-int64(amount))
				held.shrink(amount / 2)
				held.shrink(0)
			})
		}
		group.Wait()
		if b.free != size {
			t.Fatalf("%d of %d bytes came back", b.free, size)
		}
	})
}

func TestBudgetKeepsOrderAndLetsWaitersLeave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget(2 << 20)
		reserve := func(ctx context.Context, size int) chan error {
			done := make(chan error, 1)
			go func() {
				_, err := b.reserve(ctx, size)
				done <- err
			}()
			synctest.Wait()
			return done
		}
		ctx, leave := context.WithCancel(t.Context())
		first, large, small, tiny := reserve(ctx, 1<<20), reserve(ctx, 2<<20), reserve(t.Context(), 1<<20), reserve(ctx, 1)
		if len(first) != 1 || len(large) != 0 || len(small) != 0 || len(tiny) != 1 {
			t.Error("want only the first and the tiny request served")
		}
		leave()
		if large, small := <-large, <-small; !errors.Is(large, context.Canceled) || small != nil {
			t.Errorf("the large request got %v and the small one %v", large, small)
		}
	})
}
