// Package loop is the control loop: it reads a gateway's metrics, asks a policy, and scales and resizes through the API.
package loop

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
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
	// Patience is how long a tick waits for its resizes. Slower ones go on behind the next ticks, and failures
	// are logged. At zero, Step waits for each resize and returns its failure.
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
	readAt policy.Time
	// managed is nil until the first listing.
	managed map[string]*managed
	// underWay holds the resizes that have outlasted their tick, by function.
	underWay  map[string]*resize
	waitUntil time.Time
	usage     usageWatch
}

// New returns a loop that has read nothing yet.
func New(config Config) *Loop { return &Loop{Config: config, underWay: map[string]*resize{}} }

// Skipped says that the clock jumped to now over a time in which nothing happened.
func (l *Loop) Skipped(now policy.Time) { l.readAt = now }

// Step runs one tick, and returns the next at which the policy must be asked if nothing happens.
// If the gateway or its metrics cannot be read, nothing is decided.
func (l *Loop) Step(ctx context.Context, now policy.Time) (policy.Time, error) {
	// A resize that ends after the listing may be only half in it, so it counts as under way for the whole tick.
	l.collectResizes(now)
	// Listing first means that a request which a newly ready replica took is already in the counters.
	functions, err := l.Gateway.List(ctx, "")
	if err != nil {
		return now + 1, err
	}
	l.track(now, functions)
	if len(functions) == 0 {
		return now + 1, nil
	}
	sample, err := l.Demand.Read(ctx, int64(now))
	if err != nil {
		return now + 1, err
	}
	if l.readAt == 0 {
		l.readAt = now
	}

	l.Group.Merge(now)
	l.watchUsage(now, functions)
	l.waitUntil = time.Now().Add(l.Patience)
	next, listed := policy.Never, make(map[string]bool, len(functions))
	var problems []error
	for _, status := range functions {
		listed[status.Name] = true
		reading := read(status, sample.Functions[status.Series()])
		reading.Now, reading.Span = now, max(1, now-l.readAt)
		due, err := l.stepFunction(ctx, status, reading)
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", status.Name, err))
		}
		next = min(next, due)
	}
	l.Group.Retain(func(name string) bool { return listed[name] })
	l.readAt = now
	return next, errors.Join(problems...)
}

func read(status openfaas.Status, load demand.Function) policy.Reading {
	return policy.Reading{
		Load:     policy.Load{Started: load.Started, Finished: load.Finished, Errors: load.Errors, Refused: load.Refused, Busy: load.Busy},
		InFlight: load.InFlight,
		Desired:  status.Replicas,
		Ready:    status.AvailableReplicas,
		Usage:    status.Usage,
	}
}

func (l *Loop) stepFunction(ctx context.Context, status openfaas.Status, reading policy.Reading) (policy.Time, error) {
	function, err := control.Describe(status.Name, status.Settings, l.Slots)
	if err != nil {
		return policy.Never, err
	}
	controller := l.Group.Controller(function)
	if past := l.managed[status.Name]; past != nil {
		controller.LoweredFrom(past.loweredFrom)
	}
	slow := l.underWay[status.Name]
	if slow != nil {
		// A redeploy may reset the count for a moment, and a scale request could make it fail.
		reading.Desired = slow.listed.Replicas
	}
	replicas := controller.Step(reading)
	if slow != nil || !l.Manages(status) {
		return controller.Next(), nil
	}
	// Resizing first lets any new replica start at the new size.
	notResized := l.resize(ctx, reading.Now, status, controller, replicas != status.Replicas)
	if l.underWay[status.Name] != nil {
		return controller.Next(), notResized
	}
	return controller.Next(), errors.Join(notResized, l.scale(ctx, status, controller, replicas))
}

func (l *Loop) scale(ctx context.Context, status openfaas.Status, controller *control.Controller, replicas int) error {
	if replicas == status.Replicas {
		return nil
	}
	if err := l.Gateway.Scale(ctx, status.Name, status.Namespace, replicas); err != nil {
		return err
	}
	controller.Scaled(replicas)
	details := []any{"function", status.Name, "from", status.Replicas, "to", replicas, "reason", controller.Reason()}
	if controller.Value() > 0 {
		details = append(details, "benefit_per_cost", controller.Value())
	}
	l.Log.Info("scaled", details...)
	return nil
}
