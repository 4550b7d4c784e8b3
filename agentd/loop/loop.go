// Package loop is the control loop: it reads a gateway's metrics, asks a policy, and scales and resizes through the API.
package loop

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/shadow"
	"github.com/thaw/thaw/internal/demand"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/stack"
)

// ManageLabel hands a function to agentd when it is "true".
const ManageLabel = "thaw.manage"

// Config is all that a loop needs.
type Config struct {
	Gateway *openfaas.Client
	// Namespaces are those to list. With none, the installation's default is.
	Namespaces []string
	// Only, if set, hides every other function from the loop.
	Only   func(openfaas.Status) bool
	Demand demand.Source
	Group  *control.Group
	// All scales every function, not just those with ManageLabel. The policy learns from all either way.
	All bool
	// Slots is how many requests fill a replica that sets no max_inflight.
	Slots int
	Log   *slog.Logger
	// Needs are the policy's. The loop warns if the platform does not meet them.
	Needs policy.Needs
	// Stack is the operator's copy of what is deployed. Without it only the embedded platform's functions are resized.
	Stack *stack.Stack
	// Patience is how long a tick waits for its resizes, and then for its scale calls. Slower ones go on behind
	// the next ticks. At zero, Step waits for each and returns its failure.
	Patience time.Duration
	// DryRun changes nothing, and compares what the policy would have done with what happened.
	DryRun bool
	// MemoryBudget caps the bytes of the managed functions' replicas. Zero means no cap.
	MemoryBudget int64
	// Store, if set, keeps what is learned for the next run.
	Store Store
	// AfterTick, if set, is called by Run when no scaler is deciding.
	AfterTick func(now policy.Time)
}

// Manages reports whether the function is one to scale.
func (c Config) Manages(function openfaas.Status) bool {
	return c.All || function.Labels[ManageLabel] == "true"
}

// Loop holds what one tick needs to know of the last.
type Loop struct {
	Config
	// These are the tick's own, which it uses while it waits for the gateway.
	listers   []lister
	metrics   retry
	editionAt policy.Time
	// leastLag is the Group's at the start. The metrics may prove to be later than that.
	leastLag policy.Seconds
	said     map[string]bool

	// mu guards the rest, and the scalers, from readers of the status.
	mu  sync.Mutex
	now policy.Time
	// ahead is how far ticks run ahead of a wall clock that has been set back.
	ahead  policy.Seconds
	status Status
	// functions holds those that have lately gone too, in case they are deployed again.
	functions    map[string]*function
	listed       []*function
	listedBefore bool
	edition      edition
	// orders counts the scale calls whose answers have not been taken.
	orders  int
	answers chan *order
	// underWay holds the resizes that have outlasted their tick, by function.
	underWay   map[string]*resize
	waitUntil  time.Time
	usage      usageWatch
	saveCursor int
	// departed is the dry run of the functions that have been forgotten.
	departed            shadow.Comparison
	trouble, overBudget complaint
}

// New returns a loop that has read nothing yet.
func New(config Config) *Loop {
	return &Loop{
		Config: config, listers: newListers(config.Namespaces), leastLag: config.Group.Lag(), functions: map[string]*function{},
		answers: make(chan *order, mostOrders), underWay: map[string]*resize{}, said: map[string]bool{},
	}
}

// Skipped says that the clock jumped to now over a time in which nothing happened.
func (l *Loop) Skipped(now policy.Time) {
	for _, f := range l.listed {
		f.readAt = now
	}
}

// Step runs one tick, and returns the next at which the policy must be asked if nothing happens.
// It logs what went wrong as well as returning it. Ticks must not go back.
func (l *Loop) Step(ctx context.Context, now policy.Time) (policy.Time, error) {
	began := time.Now()
	l.mu.Lock()
	// A call that ends after the listing may be only half in it, so it counts as under way for the whole tick.
	l.collectResizes(now)
	l.collectAnswers(now)
	l.mu.Unlock()

	seen := l.look(ctx, now)
	if ctx.Err() != nil {
		return now + 1, context.Cause(ctx)
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	l.now = now
	l.takeIn(now, seen)
	next, problems := l.decide(now, seen)
	if l.MemoryBudget > 0 {
		l.keepToBudget(now)
	}
	problems = append(problems, l.act(ctx, now)...)
	if l.Store != nil {
		l.saveSome(now)
	}
	l.account(now, seen, began)
	return next, errors.Join(append(problems, seen.err)...)
}

func (l *Loop) decide(now policy.Time, seen sight) (next policy.Time, problems []error) {
	if next = policy.Never; seen.err != nil || len(l.listed) == 0 {
		next = now + 1
	}
	if lag := max(l.leastLag, policy.Seconds(seen.sample.Lag)); seen.measured && lag != l.Group.Lag() {
		l.Group.SetLag(lag)
	}
	l.Group.Merge(now)
	l.watchUsage(now)
	for _, f := range l.listed {
		if f.invalid == nil {
			next = min(next, l.decideFor(now, f, seen))
			continue
		}
		f.current, f.wanted, f.count.last = f.status.Replicas, f.status.Replicas, f.status.Replicas
		if f.managed != nil {
			problems = append(problems, fmt.Errorf("%s: %w", f.name, f.invalid))
		}
	}
	return next, problems
}

// act resizes first, so that any new replica starts at the new size.
func (l *Loop) act(ctx context.Context, now policy.Time) (problems []error) {
	l.waitUntil = time.Now().Add(l.Patience)
	var due []*function
	for _, f := range l.listed {
		switch {
		case !l.mayChange(f):
		case l.DryRun:
			l.imagine(now, f)
		default:
			if f.blind == "" {
				if err := l.resize(ctx, now, f); err != nil {
					problems = append(problems, fmt.Errorf("%s: %w", f.name, err))
				}
			}
			if f.wanted != f.current && l.mayChange(f) && now >= f.scaling.retryAt {
				due = append(due, f)
			}
		}
	}
	return append(problems, l.scale(ctx, now, due)...)
}

// mayChange reports whether the function is the loop's to change, and has no change under way.
func (l *Loop) mayChange(f *function) bool {
	return f.managed != nil && f.invalid == nil && f.fresh && !f.ordering && l.underWay[f.name] == nil
}

func (l *Loop) account(now policy.Time, seen sight, began time.Time) {
	status := &l.status
	status.TickedAt, status.Problem = time.Now().UTC(), seen.sample.Doubt
	status.Totals.Ticks++
	status.Totals.TickSeconds += time.Since(began).Seconds()
	if seen.measured || seen.err == nil {
		status.DecidedAt = status.TickedAt
	} else {
		status.Totals.BlindTicks++
	}
	if seen.err != nil {
		status.Problem = seen.err.Error()
	}
	switch news := l.trouble.note(now, status.Problem); {
	case news && status.Problem == "":
		l.Log.Info("recovered")
	case news:
		l.Log.Warn("the gateway or its metrics cannot be fully read, so nothing that they hide is scaled down; retrying", "error", status.Problem)
	}
}
