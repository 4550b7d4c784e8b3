package history

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/plain"
)

const (
	// never is the step of what has not been seen.
	never = -2
	// FewCalls is the most that is counted afresh on indirect evidence, so a wrong guess makes no spike.
	FewCalls = 100
	// reboundReadings is how soon a counter regains its old value if it was only another replica's that was lower.
	reboundReadings = 3
)

// reading is one counter at one scrape. Timed and seconds are the histogram's count and sum. Any may be NaN.
type reading struct {
	at                    time.Duration
	calls, timed, seconds float64
}

// contradicts reports whether one run of a gateway could not have given this reading after the earlier one.
func (r reading) contradicts(earlier reading) bool {
	const noise = 1e-9
	spent := r.seconds - earlier.seconds
	return r.calls < earlier.calls || earlier.calls <= FewCalls && (spent < -noise || spent > noise && r.timed == earlier.timed)
}

// counter is the calls of one function that one gateway answered with one code.
type counter struct {
	function string
	// last was read in step.
	last reading
	step int
	// fellFrom is its value before its latest fall, sinceFall readings ago.
	fellFrom  float64
	sinceFall int
}

// rebounds follows the counter's falls, and reports whether this reading undoes one too soon for a restart.
func (c *counter) rebounds(r reading) bool {
	if c.sinceFall++; r.calls < c.last.calls {
		c.fellFrom, c.sinceFall = c.last.calls, 0
	} else if c.fellFrom > FewCalls && r.calls >= c.fellFrom && c.sinceFall <= reboundReadings {
		c.fellFrom = 0
		return true
	}
	return false
}

// gateway is one replica of the gateway.
type gateway struct {
	counters map[[2]string]*counter
	// lead is the twin whose readings count, for as long as it has any.
	lead *target
	// step is the latest in which it was scraped.
	step int
	// fresh are the times, in order, at which it was seen without its earlier counts.
	fresh    []time.Duration
	rebounds int
}

func newGateway() *gateway { return &gateway{counters: map[[2]string]*counter{}, step: never} }

func (g *gateway) counter(function, code string) *counter {
	key := [2]string{function, code}
	if g.counters[key] == nil {
		// A gateway counts calls to any name, even one that no function could have.
		name := plain.Shorten(plain.Printable(strings.TrimSuffix(function, "."+openfaas.DefaultNamespace)), openfaas.LongestSeries)
		g.counters[key] = &counter{function: cmp.Or(name, "(unnamed)"), step: never}
	}
	return g.counters[key]
}

// noteRestarts looks through a step's readings for counters that began again, or for none that went on.
// The latter shows at the step's first scrape: a later mark would fall between the new counters' own readings.
func (g *gateway) noteRestarts(all []series, firstScrape time.Duration) {
	wentOn := false
	for _, s := range all {
		earlier := s.counter.last
		wentOn = wentOn || s.counter.step != never
		for _, r := range s.readings {
			if math.IsNaN(r.calls) {
				continue
			}
			if r.contradicts(earlier) {
				g.seenFresh(r.at)
			}
			earlier = r
		}
	}
	if !wentOn {
		g.seenFresh(firstScrape)
	}
}

func (g *gateway) seenFresh(at time.Duration) {
	if i, known := slices.BinarySearch(g.fresh, at); !known {
		g.fresh = slices.Insert(g.fresh, i, at)
	}
}

// beganAgain reports whether a counter started from zero between two readings. A restarted gateway has no
// series for a function until it is called, so a rare function's can come back no lower than it was.
func (g *gateway) beganAgain(earlier, r reading) bool {
	if r.contradicts(earlier) {
		return true
	}
	next, _ := slices.BinarySearch(g.fresh, earlier.at+1)
	return earlier.calls <= FewCalls && next < len(g.fresh) && g.fresh[next] < r.at
}

// withoutTwins keeps one target's series for each gateway. Twins share counters, so one takes over exactly.
func withoutTwins(all []series) []series {
	present := map[*target]bool{}
	for _, s := range all {
		present[s.target] = true
	}
	for _, s := range all {
		if g := s.target.gateway; !present[g.lead] {
			g.lead = s.target
		}
	}
	return slices.DeleteFunc(all, func(s series) bool { return s.target != s.target.gateway.lead })
}
