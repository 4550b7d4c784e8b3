package harness

import (
	"fmt"
	"io"
	"time"

	"github.com/thaw/thaw/harness/experiment"
	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/internal/progress"
)

// liveProgress tells of a live run.
type liveProgress struct {
	out io.Writer
	// task begins with the first arm, so that preparing does not count in the pace.
	task     *progress.Task
	arm      int
	armBegan time.Time
	delay    string
}

func newProgress(out io.Writer) *liveProgress { return &liveProgress{out: out} }

func (p *liveProgress) announce(runtime runtimes.Info) {
	fmt.Fprintf(p.out, "Preparing the functions for runtime %s\n", describeRuntime(runtime))
}

func (p *liveProgress) say(lines []string) {
	for _, line := range lines {
		fmt.Fprintln(p.out, line)
	}
}

func (p *liveProgress) show(at experiment.Progress) {
	if p.task == nil {
		p.task = progress.NewTask(p.out, "")
	}
	line := fmt.Sprintf("[%d/%d] %s: %d/%d requests", at.Arm, at.Arms, at.Policy, at.Answered, at.Requests)
	if at.Failed > 0 {
		line += fmt.Sprintf(", %d failed", at.Failed)
	}
	if at.Delay != "" {
		line += ", " + at.Delay
	}
	p.task.Describe(line)
	isNews := at.Arm != p.arm || at.Delay != "" && at.Delay != p.delay
	if at.Arm != p.arm {
		p.arm, p.armBegan = at.Arm, time.Now()
	}
	switch p.delay = at.Delay; {
	case at.Finished:
		p.task.Say(fmt.Sprintf("%s, %v played in %v", line, at.Elapsed.Round(time.Second), time.Since(p.armBegan).Round(time.Second)))
	case isNews:
		p.task.Show()
	case at.RealTime:
		p.task.Set((float64(at.Arm-1) + min(1, at.Elapsed.Seconds()/at.Length.Seconds())) / float64(at.Arms))
	default:
		// Idle time is mostly skipped, so requests are the better measure of what is left.
		p.task.Set((float64(at.Arm-1) + float64(at.Answered)/float64(max(1, at.Requests))) / float64(at.Arms))
	}
}

// end removes an unfinished line.
func (p *liveProgress) end() {
	if p.task != nil {
		p.task.End()
	}
}
