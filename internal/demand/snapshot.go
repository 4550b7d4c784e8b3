package demand

import (
	"errors"
	"fmt"
	"maps"
	"math"

	"github.com/thaw/thaw/internal/openfaas"
)

const (
	// mostNames bounds what is kept of a gateway, which counts calls to any name, however made up, until it restarts.
	// Past it, only deployed functions are followed, up to mostFunctions.
	mostNames     = 50_000
	mostFunctions = 100_000
	// oldestSample is the greatest age, in seconds, of a sample that carries its own time.
	oldestSample = 30
	largestCount = 1 << 53
)

// metric is the part that a series plays.
type metric int

const (
	unwanted metric = iota
	started
	finished
	seconds
	replicas
	// born is when the gateway's process began, which tells one replica or run from another.
	born
	// pulse is any counter that a Go server raises just by answering a scrape.
	pulse
)

const bornMetric = "process_start_time_seconds"

var (
	// functionMetrics have a series for each function, and processMetrics do not.
	functionMetrics = map[string]metric{
		openfaas.MetricStarted: started, openfaas.MetricFinished: finished, openfaas.MetricSeconds + "_sum": seconds, openfaas.MetricReplicas: replicas,
	}
	processMetrics = map[string]metric{
		bornMetric: born, "go_memstats_alloc_bytes_total": pulse, "go_memstats_mallocs_total": pulse, "promhttp_metric_handler_requests_total": pulse,
	}
)

// totals are one function's counters at one gateway, or a rise in them.
type totals struct{ started, finished, errors, refused, seconds float64 }

// shown is what one snapshot says of a function.
type shown struct {
	totals
	replicas int
	// hasStarted says that its series of started requests was there.
	hasStarted bool
	// spoiled means that a value is missing, old, or no count.
	spoiled bool
	round   uint64
}

// snapshot is one gateway's metrics at one moment. It is filled again and again, so that names are allocated once.
type snapshot struct {
	// clock orders a source's snapshots, and date is the time by the server's clock. Both are in seconds.
	clock, date float64
	// born and pulse are zero if the gateway does not give them.
	born, pulse float64
	functions   map[string]*shown
	// sum is over the functions that are not spoiled.
	sum totals
	// crowded says that names were left out.
	crowded  bool
	deployed int
	round    uint64
}

func (s *snapshot) begin(clock, date float64) {
	if s.functions == nil {
		s.functions = map[string]*shown{}
	}
	*s = snapshot{clock: clock, date: date, functions: s.functions, round: s.round + 1}
}

// add takes one sample, whose time is zero unless it has its own.
func (s *snapshot) add(kind metric, function, code []byte, value, time float64) {
	usable := value >= 0 && value <= largestCount
	switch {
	case kind == born && usable:
		s.born = value
	case kind == pulse && value >= 0:
		s.pulse += value
	}
	if kind == born || kind == pulse {
		return
	}
	f := s.function(function, kind == replicas)
	if f == nil {
		return
	}
	if !usable || time != 0 && time < s.date-oldestSample {
		f.spoiled, value = true, 0
	}
	switch kind {
	case started:
		f.started, f.hasStarted = f.started+value, true
	case seconds:
		f.seconds += value
	case replicas:
		f.replicas = int(min(value, math.MaxInt32))
		s.deployed++
	case finished:
		f.finished += value
		if len(code) == 0 || code[0] != '2' {
			f.errors += value
		}
		if string(code) == "429" {
			f.refused += value
		}
	}
}

// function is nil for a name that is not followed.
func (s *snapshot) function(name []byte, deployed bool) *shown {
	if len(name) == 0 || len(name) > openfaas.LongestSeries {
		return nil
	}
	f := s.functions[string(name)]
	switch {
	case f != nil && f.round == s.round:
		return f
	case f != nil:
		*f = shown{replicas: Unknown, round: s.round}
		return f
	case len(s.functions) >= mostNames && !deployed, len(s.functions) >= mostNames+mostFunctions:
		s.crowded = true
		return nil
	}
	// Its counters may have been among those left out.
	f = &shown{replicas: Unknown, round: s.round, spoiled: s.crowded}
	s.functions[string(name)] = f
	return f
}

// end says why the snapshot as a whole cannot be used.
func (s *snapshot) end() error {
	maps.DeleteFunc(s.functions, func(_ string, f *shown) bool { return f.round != s.round })
	usable := 0
	for name, f := range s.functions {
		if len(s.functions) > mostNames && f.replicas == Unknown {
			delete(s.functions, name)
			continue
		}
		if f.spoiled = f.spoiled || f.finished > 0 && !f.hasStarted; f.spoiled {
			continue
		}
		// A gateway does not read all its counters at one instant, so a request can show its end first.
		f.started = max(f.started, f.finished)
		s.sum.started += f.started
		s.sum.finished += f.finished
		usable++
	}
	switch {
	case s.deployed > mostFunctions:
		return fmt.Errorf("it has over %d functions, which is the limit", mostFunctions)
	case len(s.functions) == 0:
		return fmt.Errorf("it has neither %s nor %s, so it is not a gateway's, or %w", openfaas.MetricReplicas, openfaas.MetricStarted, ErrNoFunction)
	// A gateway that has yet to poll the replicas still shows the process's metrics, which come last.
	case s.deployed == 0 && s.born == 0:
		return fmt.Errorf("it lacks %s, so it seems cut short", openfaas.MetricReplicas)
	case usable == 0:
		return errors.New("every function's samples are old, NaN or incomplete")
	}
	return nil
}

// calls grows with every request's start and end.
func (s *snapshot) calls() float64 { return s.sum.started + s.sum.finished }
