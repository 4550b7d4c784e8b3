package harness

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/thaw/thaw/harness/experiment"
	"github.com/thaw/thaw/harness/runtimes"
)

const (
	redrawEvery = 100 * time.Millisecond
	logEvery    = 10 * time.Second
	clearLine   = "\r\x1b[K"
)

// progress redraws one line on a terminal, and writes a plain line now and then anywhere else.
type progress struct {
	out io.Writer
	// columns is zero unless out is a terminal.
	columns        int
	arm            int
	delay          string
	began, shownAt time.Time
}

func newProgress(out io.Writer) *progress {
	p := &progress{out: out}
	if file, ok := out.(*os.File); ok {
		p.columns, _, _ = term.GetSize(int(file.Fd()))
	}
	return p
}

func (p *progress) announce(runtime runtimes.Info) {
	fmt.Fprintf(p.out, "Preparing the functions for runtime %s\n", describeRuntime(runtime))
}

func (p *progress) show(at experiment.Progress) {
	every := logEvery
	if p.columns > 0 {
		every = redrawEvery
	}
	if at.Arm != p.arm {
		p.arm, p.began = at.Arm, time.Now()
	} else if !at.Finished && at.Delay == p.delay && time.Since(p.shownAt) < every {
		return
	}
	p.shownAt, p.delay = time.Now(), at.Delay
	line := fmt.Sprintf("[%d/%d] %s: %d/%d requests", at.Arm, at.Arms, at.Policy, at.Answered, at.Requests)
	if at.Failed > 0 {
		line += fmt.Sprintf(", %d failed", at.Failed)
	}
	played := fmt.Sprintf("%v of %v played in %v", at.Elapsed.Round(time.Second), at.Length, time.Since(p.began).Round(time.Second))
	line += ", " + cmp.Or(at.Delay, played)
	if p.columns > 0 && !at.Finished {
		// A line that wrapped could not be redrawn.
		fmt.Fprintf(p.out, "%s%.*s", clearLine, p.columns-1, line)
		return
	}
	p.end()
	fmt.Fprintln(p.out, line)
}

// end removes an unfinished line.
func (p *progress) end() {
	if p.columns > 0 {
		fmt.Fprint(p.out, clearLine)
	}
}
