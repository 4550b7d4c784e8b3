//go:build !linux

package process

import (
	"context"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

func cpuTime(ctx context.Context, running *process.Process) (time.Duration, error) {
	times, err := running.TimesWithContext(ctx)
	if err != nil {
		return 0, err
	}
	return time.Duration((times.User + times.System) * float64(time.Second)), nil
}
