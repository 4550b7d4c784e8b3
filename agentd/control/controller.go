// Package control stands between readings and a policy. It infers what a gateway does not say, and keeps
// decisions safe. It does no I/O, and both agentd and the simulator drive policies only through it.
package control

import (
	"errors"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/openfaas"
)

// wakeGrace is how long after a start the requests that waited for it may take to be counted.
const wakeGrace policy.Seconds = 2

// longestWake is how long a start is waited for. By then no request is waiting, and the replicas may never be ready.
const longestWake policy.Seconds = 15 * 60

// firstLook is how long a function that is found scaled out is watched before it may be scaled down.
// A policy's windows are empty until then, and would read as no load.
const firstLook policy.Seconds = 30

// afterGap is the same for a time with no data, which must pass out of the longest of those windows.
const afterGap policy.Seconds = 65

// DefaultSlots is how many requests fill a replica when nothing says otherwise.
const DefaultSlots = 10

// Describe turns a function's settings into what a policy may know of it. The slots apply unless it
// sets max_inflight.
func Describe(name string, settings openfaas.Settings, slots int) (policy.Function, error) {
	limits, badLimits := settings.Limits.Parse()
	scaling, badLabels := settings.Scaling()
	if scaling.MaxInflight > 0 {
		slots = scaling.MaxInflight
	}
	function := policy.Function{Name: name, Limits: limits, Scaling: scaling, Slots: slots}
	if settings.Requests != nil {
		// Kubernetes allows a request of 0, which is none.
		cpu, _ := (&openfaas.Resources{CPU: settings.Requests.CPU}).Parse()
		memory, _ := (&openfaas.Resources{Memory: settings.Requests.Memory}).Parse()
		function.RequestedMilliCPU, function.RequestedMemoryBytes = cpu.MilliCPU, memory.MemoryBytes
	}
	return function, errors.Join(badLimits, badLabels)
}

// Controller runs one function's scaler.
type Controller struct {
	function policy.Function
	scaler   policy.Scaler
	lag      policy.Seconds
	// sizing is nil unless the scaler is a Resizer.
	sizing *sizing

	// desired, ready and inFlight are as last read, or as last ordered. Desired is -1 before that.
	desired, ready int
	inFlight       int64
	// wakingSince is when replicas were first seen wanted with none ready.
	wakingSince, holdUntil policy.Time
	next                   policy.Time
	value                  float64
	// restored says that the scaler has a past, but has not seen the present.
	restored  bool
	decidedAt policy.Time
}

// Next is the tick at which Step must be called even if nothing happens.
func (c *Controller) Next() policy.Time { return c.next }

// DecidedAt is the tick of the last decision, or zero.
func (c *Controller) DecidedAt() policy.Time { return c.decidedAt }

// Reason explains the last decision, if there has been one.
func (c *Controller) Reason() string {
	if c.decidedAt == 0 {
		return ""
	}
	return c.scaler.Reason()
}

// Distrust says that some load up to now may have gone unseen, so the function is not scaled down for a while.
func (c *Controller) Distrust(now policy.Time) { c.hold(now + afterGap) }

func (c *Controller) hold(until policy.Time) { c.holdUntil = max(c.holdUntil, until+c.lag) }

// Held reports whether the function may not be scaled down, as when it is waking.
func (c *Controller) Held(now policy.Time) bool { return now < c.holdUntil || c.waking(now) }

func (c *Controller) waking(now policy.Time) bool {
	return c.desired > 0 && c.ready == 0 && (c.wakingSince == 0 || now < c.wakingSince+longestWake)
}

// Value is that of the last decision.
func (c *Controller) Value() float64 { return c.value }

// Detached reports whether the scaler can go on for a period without the shared model being merged.
func (c *Controller) Detached() bool {
	scaler, ok := c.scaler.(policy.Detachable)
	return ok && scaler.Detached()
}

// Step returns the replica count to set. Call Scaled once a change has been made.
func (c *Controller) Step(reading policy.Reading) int {
	due := reading.Active() || reading.Desired != c.desired || reading.Ready != c.ready || reading.Now >= c.next
	if c.sizing != nil {
		c.sizing.watch(reading, c.function.Limits)
		due = due || c.sizing.tooLow(c.function.Limits.MemoryBytes)
	}
	if !due {
		return reading.Desired
	}
	if (c.desired < 0 && reading.Desired > c.function.Scaling.Min) || (c.restored && reading.Desired > 0) {
		c.hold(reading.Now + firstLook)
	}
	c.restored, c.decidedAt = false, reading.Now
	wasWaking := c.waking(reading.Now)
	seen := c.observe(reading)
	// A request that waits for a start is in no metric yet.
	if wasWaking || seen.Woke || c.waking(seen.Now) {
		c.hold(seen.Now + wakeGrace)
	}

	decision := c.scaler.Decide(seen)
	if c.sizing != nil {
		c.sizing.decide(c.function)
	}
	c.next, c.value = max(decision.Next, seen.Now+1), decision.Value
	replicas := c.bounded(decision.Replicas, seen.Desired)
	if (replicas < seen.Desired && c.Held(seen.Now)) || (replicas == 0 && seen.InFlight > 0) {
		replicas, c.next = seen.Desired, seen.Now+1
	}
	if replicas != seen.Desired {
		// Ask again at once, in case the change is not made.
		c.next = seen.Now + 1
	}
	return replicas
}

// Scaled records a change that was ordered, so that it is not taken for a cold start.
func (c *Controller) Scaled(replicas int) { c.desired = replicas }

func (c *Controller) observe(reading policy.Reading) policy.Observation {
	// A long request's time is all counted when it ends, but it was only ever one request.
	busy := min(reading.Busy/float64(reading.Span), float64(c.inFlight+reading.Started))
	seen := policy.Observation{
		Reading:     reading,
		Woke:        c.desired == 0 && reading.Desired > 0,
		Lag:         c.lag,
		Concurrency: max(busy, float64(reading.InFlight)),
	}
	c.desired, c.ready, c.inFlight = reading.Desired, reading.Ready, reading.InFlight
	if reading.Desired == 0 || reading.Ready > 0 {
		c.wakingSince = 0
	} else if c.wakingSince == 0 || seen.Woke {
		c.wakingSince = reading.Now
	}
	return seen
}

// bounded applies the function's labels to a change. A count that the policy leaves alone is not
// ours to fix, unless the labels are Thaw's own.
func (c *Controller) bounded(replicas, current int) int {
	bounds := c.function.Scaling
	switch {
	case replicas == current && !bounds.Firm:
		return current
	case replicas <= 0 && !bounds.NeverZero:
		return 0
	default:
		return min(max(replicas, bounds.Min), bounds.Max)
	}
}
