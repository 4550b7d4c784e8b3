package clock

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

var origin = time.Unix(1000, 0)

func TestRunsAndJumpsButNeverGoesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New(origin)
		c.JumpTo(origin.Add(time.Hour))
		time.Sleep(time.Second)
		c.JumpTo(origin)
		if got := c.Now().Sub(origin); got != time.Hour+time.Second {
			t.Errorf("got %v", got)
		}
	})
}

func TestAJumpShortensAWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, began := New(origin), time.Now()
		time.AfterFunc(time.Second, func() { c.JumpTo(origin.Add(58 * time.Second)) })
		if err := c.WaitUntil(t.Context(), origin.Add(time.Minute)); err != nil || time.Since(began) != 3*time.Second {
			t.Errorf("waited %v: %v", time.Since(began), err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := c.WaitUntil(ctx, origin.Add(time.Hour)); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}
