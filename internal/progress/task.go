package progress

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/plain"
)

const (
	// settling is how long a task runs before its pace means anything. A shorter one is never shown.
	settling    = time.Second
	redrawEvery = 100 * time.Millisecond
	logEvery    = 10 * time.Second
	clearLine   = "\r\x1b[K"
)

// Task redraws one line on a terminal, and writes a plain line now and then anywhere else.
// It writes only during a call, and several goroutines may call it.
type Task struct {
	out io.Writer
	// columns is zero unless out is a terminal.
	columns int

	mu         sync.Mutex
	label      string
	began, due time.Time
	drawn      bool
}

// NewTask starts the clock of a task that is not passed on in a context. The caller ends it.
func NewTask(out io.Writer, label string) *Task {
	t := &Task{out: out, label: label, began: time.Now()}
	if file, ok := out.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		t.columns, _, _ = term.GetSize(int(file.Fd()))
	}
	if t.due = t.began.Add(logEvery); t.columns > 0 {
		t.due = t.began.Add(settling)
	}
	return t
}

// Describe changes the label, from the next line on.
func (t *Task) Describe(label string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.label = label
}

// Set says what share of the task is done, from 0 to 1.
func (t *Task) Set(share float64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now := time.Now(); !now.Before(t.due) {
		t.draw(status(share, now.Sub(t.began)))
	}
}

// Show draws the label at once, for news that should not wait.
func (t *Task) Show() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.draw("")
}

func (t *Task) draw(status string) {
	now, label := time.Now(), plain.Printable(t.label)
	if t.columns == 0 {
		t.due = now.Add(logEvery)
		fmt.Fprintln(t.out, label+status)
		return
	}
	t.due, t.drawn = now.Add(redrawEvery), true
	// A line that wrapped could not be redrawn.
	room := t.columns - 1
	fmt.Fprint(t.out, clearLine+plain.Shorten(plain.Shorten(label, max(2, room-len(status)))+status, room))
}

// status supposes that the rest goes at the same pace.
func status(share float64, spent time.Duration) string {
	text := fmt.Sprintf(" (%d%%", int(100*share))
	if share < 0.001 || share >= 1 {
		return text + ")"
	}
	left, unit := time.Duration(float64(spent)*(1-share)/share), time.Second
	if left > 10*time.Minute {
		unit = time.Minute
	}
	return text + ", about " + durations.Format(max(left.Round(unit), unit)) + " left)"
}

// Say writes a line that stays.
func (t *Task) Say(line string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clear()
	fmt.Fprintln(t.out, line)
}

// End removes the task's line from a terminal.
func (t *Task) End() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clear()
}

func (t *Task) clear() {
	if t.drawn {
		t.drawn = false
		fmt.Fprint(t.out, clearLine)
	}
}
