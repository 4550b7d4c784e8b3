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

func (p *progress) say(lines []string) {
	for _, line := range lines {
		fmt.Fprintln(p.out, line)
	}
}

func (p *progress) shownLately() bool {
	if p.columns > 0 {
		return time.Since(p.shownAt) < redrawEvery
	}
	return time.Since(p.shownAt) < logEvery
}

// showSimulation stays silent for a run that is soon over.
func (p *progress) showSimulation(number, of int, spec string) {
	if number == 1 {
		p.began, p.shownAt = time.Now(), time.Now()
	} else if !p.shownLately() {
		p.shownAt = time.Now()
		left := time.Since(p.began) / time.Duration(number-1) * time.Duration(of-number+1)
		p.draw(fmt.Sprintf("[%d/%d] simulating %s, about %v left", number, of, spec, left.Round(time.Second)), false)
	}
}

func (p *progress) show(at experiment.Progress) {
	if at.Arm != p.arm {
		p.arm, p.began = at.Arm, time.Now()
	} else if !at.Finished && at.Delay == p.delay && p.shownLately() {
		return
	}
	p.shownAt, p.delay = time.Now(), at.Delay
	line := fmt.Sprintf("[%d/%d] %s: %d/%d requests", at.Arm, at.Arms, at.Policy, at.Answered, at.Requests)
	if at.Failed > 0 {
		line += fmt.Sprintf(", %d failed", at.Failed)
	}
	played := fmt.Sprintf("%v of %v played in %v", at.Elapsed.Round(time.Second), at.Length, time.Since(p.began).Round(time.Second))
	line += ", " + cmp.Or(at.Delay, played)
	p.draw(line, at.Finished)
}

func (p *progress) draw(line string, lasting bool) {
	if p.columns > 0 && !lasting {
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
