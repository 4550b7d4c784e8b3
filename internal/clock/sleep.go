package clock

import (
	"context"
	"time"
)

// Sleep waits in real time, and reports false if ctx has ended.
func Sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
