package doctor

import (
	"fmt"
	"io"
	"strings"

	"github.com/thaw/thaw/internal/plain"
)

const (
	format = 1
	// A line of text has a verdict and a name in its margin.
	margin, width = 21, 100
)

// Report is every check that could be made.
type Report struct {
	Format int `json:"format"`
	// Ready says that agentd can run: no check failed.
	Ready  bool    `json:"ready"`
	Checks []Check `json:"checks"`
}

// Check is one finding. Several may share a name.
type Check struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
	Finding string  `json:"finding"`
	Remedy  string  `json:"remedy,omitempty"`
}

// Verdict says what a finding means for agentd.
type Verdict string

// The verdicts. Only Fail keeps agentd from running.
const (
	OK      Verdict = "ok"
	Warn    Verdict = "warn"
	Unknown Verdict = "unknown"
	Fail    Verdict = "fail"
)

// WriteText writes the report for a terminal.
func (r Report) WriteText(w io.Writer) error {
	var text strings.Builder
	unknown := 0
	for _, check := range r.Checks {
		label := fmt.Sprintf("%-8s %s", strings.ToUpper(string(check.Verdict)), check.Name)
		paragraphs := strings.Split(check.Finding, "\n")
		if check.Remedy != "" {
			paragraphs = append(paragraphs, strings.Split("To do: "+check.Remedy, "\n")...)
		}
		for _, paragraph := range paragraphs {
			lines := plain.Wrap(plain.Printable(paragraph), width-margin)
			if strings.HasPrefix(paragraph, " ") {
				// An indented line is a command, to be copied whole.
				lines = []string{plain.Printable(paragraph)}
			}
			for _, line := range lines {
				fmt.Fprintf(&text, "%-*s%s\n", margin, label, line)
				label = ""
			}
		}
		if check.Verdict == Unknown {
			unknown++
		}
	}
	if r.Ready && unknown > 0 {
		fmt.Fprintf(&text, "\nagentd can run, as far as could be told: %s had no answer.\n", plain.Plural(unknown, "check"))
	} else if r.Ready {
		text.WriteString("\nagentd can run.\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}
