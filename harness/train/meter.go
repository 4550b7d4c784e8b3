package train

import (
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// meter measures what an iteration costs.
type meter struct {
	began time.Time
	cpu   time.Duration
}

func startMeter() (meter, error) {
	cpu, err := cpuTime()
	return meter{began: time.Now(), cpu: cpu}, err
}

func (m meter) read(iteration *Iteration) error {
	iteration.Seconds = time.Since(m.began).Seconds()
	cpu, badCPU := cpuTime()
	memory, badMemory := (&process.Process{Pid: int32(os.Getpid())}).MemoryInfo()
	if err := errors.Join(badCPU, badMemory); err != nil {
		return err
	}
	iteration.CPUSeconds, iteration.MemoryBytes = (cpu - m.cpu).Seconds(), memory.RSS
	return nil
}

// cpuTime is finer than gopsutil's, whose steps are as long as an iteration.
func cpuTime() (time.Duration, error) {
	var usage syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), err
}
