package scenario

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/yamlfile"
)

const (
	sequential = "sequential"
	parallel   = "parallel"
	ramp       = "ramp"
	poisson    = "poisson"
	traced     = "trace"

	maxLength      = 366 * durations.Day
	maxRuns        = 1_000_000
	maxInvocations = 100_000_000
	maxRequests    = 1_000_000_000
	// minRate and maxRate are in requests a second to one function.
	minRate, maxRate = 0.0001, 10_000
)

var patternKeys = map[string][]string{
	sequential: {"runs", "invocations", "every", "jitter"},
	parallel:   {"runs", "invocations", "rate", "every", "jitter"},
	ramp:       {"runs", "max_invocations", "ramp_up", "every", "jitter"},
	poisson:    {"mean_gap", "duration"},
	traced:     {"duration"},
}

// arrivals says when a group of functions is called.
type arrivals struct {
	pattern string
	line    int

	// invocations is, in a ramp, the most that a run may draw.
	runs, invocations     int
	every, jitter, rampUp time.Duration
	rate                  float64
	// exec is the mean of the file's platform.exec, copied so that overriding the platform does not move a sequential run.
	exec time.Duration

	meanGap, duration time.Duration
}

func readArrivals(v yamlfile.Value, platform Platform) *arrivals {
	if !v.Given() {
		return nil
	}
	keys := slices.Concat(patternKeys[parallel], []string{"max_invocations", "ramp_up"}, patternKeys[poisson])
	fields := v.Fields(append([]string{"pattern"}, keys...)...)
	a := &arrivals{pattern: oneOf(fields.Need("pattern"), []string{sequential, parallel, ramp, poisson, traced}), line: v.Line, exec: platform.Exec.Mean()}
	if own, known := patternKeys[a.pattern]; known {
		for _, key := range keys {
			if value := fields.Get(key); !slices.Contains(own, key) && value.Given() {
				value.Failf("%s does not belong to the pattern %s, which takes %s", key, a.pattern, strings.Join(own, ", "))
			}
		}
	}
	switch a.pattern {
	case poisson:
		a.meanGap = duration(fields.Need("mean_gap"), 0, time.Second/maxRate, maxLength)
		a.duration = wholeSeconds(fields.Need("duration"), time.Second, maxLength)
	case traced:
		a.duration = wholeSeconds(fields.Get("duration"), time.Second, maxLength)
	case parallel:
		a.rate = number(fields.Need("rate"), minRate, maxRate)
		fallthrough
	case sequential:
		a.invocations = count(fields.Need("invocations"), 0, maxInvocations)
	case ramp:
		a.invocations = count(fields.Need("max_invocations"), 0, maxInvocations)
		a.rampUp = duration(fields.Need("ramp_up"), maxLength, time.Millisecond, maxLength)
		if float64(a.invocations) > maxRate*a.rampUp.Seconds() {
			v.Failf("max_invocations / ramp_up is more than the limit of %d a second", maxRate)
		}
	}
	if slices.Contains(patternKeys[a.pattern], "runs") {
		a.runs = count(fields.Need("runs"), 0, maxRuns)
		a.every = wholeSeconds(fields.Need("every"), time.Second, maxLength)
		a.jitter = duration(fields.Get("jitter"), 0, 0, maxLength)
		if a.runs > 0 && a.every > maxLength/time.Duration(a.runs) {
			v.Failf("runs × every is longer than the limit of %s", durations.Format(maxLength))
		}
	}
	return a
}

// length is how long the pattern is scored for.
func (a *arrivals) length() time.Duration {
	if a.pattern == poisson {
		return a.duration
	}
	return time.Duration(a.runs) * a.every
}

// span is how long a run over so many functions lasts. Past maxLength it is only known to be too long.
// A closed loop goes at the pace of the answers, so its span is an estimate.
func (a *arrivals) span(functions int) time.Duration {
	if a.pattern == ramp {
		return a.rampUp
	}
	nanoseconds := float64(a.invocations) * float64(functions) * float64(a.exec)
	if a.pattern == parallel {
		nanoseconds = float64(a.invocations) * float64(time.Second) / a.rate
	}
	return time.Duration(min(nanoseconds, float64(maxLength+durations.Day)))
}

// leavesPeriod reports whether a run of that length could, with its jitter.
func (a *arrivals) leavesPeriod(span time.Duration) bool { return span+2*a.jitter > a.every }

// requests is how many calls one function can expect over the history and the scored period, or in a ramp the most.
func (a *arrivals) requests(history time.Duration) float64 {
	if a.pattern == poisson {
		return float64(history+a.duration) / float64(a.meanGap)
	}
	return float64(history+a.length()) / float64(a.every) * float64(a.invocations)
}

// CheckExec makes sure that each sequential run would fit its period with another execution time.
func (s *Scenario) CheckExec(exec time.Duration) error {
	for _, g := range s.groups() {
		slower := *g.arrivals
		slower.exec = exec
		if span := slower.span(len(g.functions)); g.pattern == sequential && g.leavesPeriod(span) {
			return fmt.Errorf("%s:%d: at --exec %s a run lasts %s, and with its jitter could leave its period of %s",
				s.File, g.line, durations.Format(exec), durations.Format(span), durations.Format(g.every))
		}
	}
	return nil
}

// checkTraffic checks what depends on the number of functions. It counts one while the stack is unknown.
func (s *Scenario) checkTraffic(file *yamlfile.File) {
	requests := 0.0
	for _, g := range s.groups() {
		functions := max(1, len(g.functions))
		if requests += float64(functions) * g.requests(s.History); requests > maxRequests {
			file.Failf(g.line, "the history and the scored period have about %.3g requests, more than the limit of %d", requests, maxRequests)
			return
		}
		if g.pattern == poisson {
			continue
		}
		if span := g.span(functions); g.leavesPeriod(span) {
			lasts := map[string]string{sequential: "functions × invocations × platform.exec", parallel: "invocations / rate", ramp: "ramp_up"}[g.pattern]
			file.Failf(g.line, "a run could leave its period: it lasts %s (%s) and jitter moves it %s either way, but every is %s; "+
				"shorten the run or the jitter, or raise every", durations.Format(span), lasts, durations.Format(g.jitter), durations.Format(g.every))
		}
	}
}

// Quick shrinks the scenario to a smoke run: at most two runs with a tenth of the invocations,
// or a tenth of a Poisson pattern's duration. Tenths are rounded up.
func (s *Scenario) Quick() {
	for _, g := range s.groups() {
		g.runs = min(g.runs, 2)
		g.invocations = (g.invocations + 9) / 10
		if g.pattern == ramp {
			// The draw may be of one request, and if that timed out the function would be taken for broken.
			g.runs, s.Platform.Timeout = 1, max(s.Platform.Timeout, usualTimeout)
		}
		g.duration = (g.duration/10 + time.Second - 1).Truncate(time.Second)
	}
}
