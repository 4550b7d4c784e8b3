package control

import (
	"maps"
	"slices"

	"github.com/thaw/thaw/agentd/policy"
)

// Group is one policy's controllers, with all that they have learned. A live evaluation hands the same
// group from the simulated history to the control loop.
type Group struct {
	policy      policy.Policy
	lag         policy.Seconds
	controllers map[string]*Controller
	// inOrder is nil when it must be rebuilt.
	inOrder []policy.Scaler
	merged  policy.Time
}

// NewGroup returns a group with no functions. The lag is how late the gateway's request metrics are.
func NewGroup(p policy.Policy, lag policy.Seconds) *Group {
	return &Group{policy: p, lag: lag, controllers: map[string]*Controller{}}
}

// Controller returns the function's controller. It makes a new one for a function that it has not
// seen, and one that inherits what was learned if someone else has changed the limits or scaling labels.
func (g *Group) Controller(function policy.Function) *Controller {
	controller := g.controllers[function.Name]
	if controller != nil && controller.ordered(function.Limits) {
		controller.Resized(function.Limits)
	}
	if controller == nil || controller.function != function {
		last := controller
		controller = &Controller{function: function, scaler: g.policy.NewScaler(function), lag: g.lag, desired: -1}
		if resizer, ok := controller.scaler.(policy.Resizer); ok {
			controller.sizing = &sizing{resizer: resizer}
		}
		if last != nil {
			controller.inherit(last)
		}
		g.controllers[function.Name], g.inOrder = controller, nil
	}
	return controller
}

// Forget drops a function and all that was learned of it.
func (g *Group) Forget(name string) {
	delete(g.controllers, name)
	g.inOrder = nil
}

// Lag is how late the request metrics are taken to be.
func (g *Group) Lag() policy.Seconds { return g.lag }

// SetLag changes it for every function.
func (g *Group) SetLag(lag policy.Seconds) {
	g.lag = lag
	for _, controller := range g.controllers {
		controller.lag = lag
	}
}

// PeriodEnd is the first tick after now at which a shared model is merged, or Never.
func (g *Group) PeriodEnd(now policy.Time) policy.Time {
	if shared, ok := g.policy.(policy.Shared); ok {
		return now.After(shared.MergeEvery())
	}
	return policy.Never
}

// Merge brings a shared model up to date for decisions from now to the PeriodEnd. No controller may be stepping.
func (g *Group) Merge(now policy.Time) {
	shared, ok := g.policy.(policy.Shared)
	if !ok {
		return
	}
	period := now.Truncate(shared.MergeEvery())
	if period > g.merged {
		if g.inOrder == nil {
			for _, name := range slices.Sorted(maps.Keys(g.controllers)) {
				g.inOrder = append(g.inOrder, g.controllers[name].scaler)
			}
		}
		shared.Merge(period, g.inOrder)
		g.merged = period
	}
}
