// Package load sends a workload's scored calls through Vegeta, each at its time on the experiment's clock.
package load

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/workload"
	"github.com/thaw/thaw/internal/clock"
)

// MaxInFlight is the most requests left unanswered at once. Calls that fall due past it are unsent.
const MaxInFlight = 5000

// SilentAfter is how many time-outs in a closed loop show that a function which has never answered will not.
// An open loop ends on time anyway, and may be meant to overload.
const SilentAfter = 3

// Target is a function to call.
type Target struct {
	Name string
	// Route is what follows /function/, if that is not the name.
	Route   string
	Request workload.Request
	// Slots is how many requests fill a replica.
	Slots int
	// Called says that the history has called it.
	Called bool
}

// Config is all that a generator needs.
type Config struct {
	Gateway string
	Clock   *clock.Clock
	// Targets are indexed by Call.Function.
	Targets []Target
	Timeout time.Duration
	// Requests is how many there will be. Making room for their records later would stall the sending.
	Requests int
	// Transport, if set, is copied for the way that it connects.
	Transport *http.Transport
	// Judge, if set, takes the place of the embedded gateway's headers, which are then not read.
	Judge Judge
}

// Generator is a workload being sent.
type Generator struct {
	Config
	transport *http.Transport
	finished  sync.WaitGroup
	sleeping  sync.Mutex

	mu       sync.Mutex
	streams  []*stream
	inFlight int
	answers  []*answer
	failed   int
	// timeouts counts each target's requests that timed out, and is -1 once one has succeeded.
	timeouts []int
	silent   string
}

// New winds each stream past the history, which can take a while, so call it before the clock matters.
// Ending ctx stops the generator, and abandons the requests in flight without a record.
func New(ctx context.Context, config Config, traffic workload.Workload) *Generator {
	transport := cmp.Or(config.Transport, &http.Transport{}).Clone()
	// With no Proxy set, the environment cannot send the load anywhere else.
	transport.Proxy, transport.MaxIdleConns, transport.MaxIdleConnsPerHost, transport.DisableCompression = nil, 0, MaxInFlight, true
	g := &Generator{Config: config, transport: transport, answers: make([]*answer, 0, config.Requests), timeouts: make([]int, len(config.Targets))}
	for _, calls := range traffic.Streams {
		g.streams = append(g.streams, newStream(ctx, g, calls, traffic.History))
	}
	return g
}

// Start begins sending.
func (g *Generator) Start() *Generator {
	for _, s := range g.streams {
		g.finished.Go(s.attack)
	}
	return g
}

// Status is how far a generator has got.
type Status struct {
	Answered, Failed, InFlight int
	// Silent names a function of which SilentAfter requests have timed out and none has succeeded.
	Silent string
	// NextDue is when the next call is due. It is zero once all have been sent.
	NextDue time.Time
}

// Done reports whether every call has its record.
func (s Status) Done() bool { return s.InFlight == 0 && s.NextDue.IsZero() }

// Status never shows a call as neither due nor in flight before it has its record.
func (g *Generator) Status() Status {
	g.mu.Lock()
	defer g.mu.Unlock()
	status := Status{Answered: len(g.answers), Failed: g.failed, InFlight: g.inFlight, Silent: g.silent}
	for _, s := range g.streams {
		if s.more && (status.NextDue.IsZero() || s.nextDue().Before(status.NextDue)) {
			status.NextDue = s.nextDue()
		}
	}
	return status
}

// keep needs the lock.
func (g *Generator) keep(call *answer, closed bool) {
	g.answers = append(g.answers, call)
	switch timeouts := &g.timeouts[call.function]; {
	case call.Unsent:
	case !call.Failed:
		*timeouts = -1
	default:
		g.failed++
		if closed && call.Code == http.StatusGatewayTimeout && *timeouts >= 0 {
			if *timeouts++; *timeouts == SilentAfter {
				g.silent = call.Function
			}
		}
	}
}

// Wait returns the records in order of Due, once every call is answered or the context has ended.
func (g *Generator) Wait() []results.Request {
	g.finished.Wait()
	g.transport.CloseIdleConnections()
	slices.SortStableFunc(g.answers, func(a, b *answer) int { return a.Due.Compare(b.Due) })
	if g.Judge != nil {
		g.judge()
	}
	return number(g.answers, g.Targets)
}
