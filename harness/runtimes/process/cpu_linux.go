package process

import (
	"context"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"
)

// cpuTime reads the process's CPU clock, which counts nanoseconds. /proc counts ticks of 10 ms, more
// than most requests take.
func cpuTime(_ context.Context, running *process.Process) (time.Duration, error) {
	// This is the identifier that clock_getcpuclockid(3) computes.
	const schedulerClock = 2
	var used unix.Timespec
	err := unix.ClockGettime(^running.Pid<<3|schedulerClock, &used)
	return time.Duration(used.Nano()), err
}
