package remote

import (
	"context"
	"maps"
	"strings"
	"time"

	"github.com/thaw/thaw/harness/workload"
	"github.com/thaw/thaw/internal/openfaas"
)

const (
	// ProbeTime outlasts the 45 s that Community Edition's first step may take, and two of Standard's 30 s windows.
	ProbeTime = 75 * time.Second
	// ProbeRate is twice the requests a second at which Community Edition's alert fires, and a fifth of Standard's target.
	ProbeRate = 10
	// probeReplicas is a count that Community Edition's autoscaler raises under that load, and Standard's lowers.
	probeReplicas = 2
	// pastTheCap is one more than Community Edition allows.
	pastTheCap  = 6
	callTimeout = 2 * time.Minute
)

// Probe says what to try. Each trial deploys a function of its own, and removes it before the next.
type Probe struct {
	// Function's scaling labels are ignored.
	Function openfaas.Deployment
	Request  workload.Request
	// Time is how long a replica count is watched under load.
	Time time.Duration
	// Platform tries a function with ordinary labels, and Policy one that has been handed over.
	Platform, Policy bool
	// Cap asks for a moment for more replicas than Community Edition allows.
	Cap bool
}

// Findings are what a probe saw.
type Findings struct {
	// Allowed is the edition's range, less what was found not to work, which Narrowed explains.
	Allowed  openfaas.Range
	Narrowed string
	// Stranded says that a function can be set to zero, where calls to it fail.
	Stranded bool
	// Wake is how long a call took that found no replica. It is zero unless one was tried and succeeded.
	Wake time.Duration
	// Granted is what came of asking for six replicas. It is zero unless that was tried.
	Granted int
	// Ordinary and HandedOver say whether something else set the count of such a function.
	Ordinary, HandedOver Trial
	// Metrics is nil if none were named, or no policy is to run.
	Metrics *Coverage
}

// Trial is whether something else writes a function's replica count.
type Trial struct {
	Writer   Writer
	Evidence string
}

// Writer is empty if it was not looked for.
type Writer string

// A writer is Unknown if the load that would have provoked it did not get through.
const (
	Found   Writer = "on"
	None    Writer = "off"
	Unknown Writer = "unknown"
)

// Trials is how many times the probe will watch a count.
func (v *Visit) Trials(p Probe) int {
	if p.Platform && p.Policy && Commercial(v.Provider) {
		return 2
	}
	return 1
}

// Probe finds out by trial what the installation does.
func (v *Visit) Probe(ctx context.Context, p Probe) (Findings, error) {
	found := Findings{Allowed: v.Provider.Range()}
	p.Function.Labels = maps.Clone(p.Function.Labels)
	maps.DeleteFunc(p.Function.Labels, func(key, _ string) bool { return strings.HasPrefix(key, openfaas.ScaleLabelPrefix) })
	p.Function.Service = "probe"
	ordinary, handedOver := p.Function, v.ForPolicy(p.Function, openfaas.Scaling{Min: 1, Max: pastTheCap})

	first, outcome := ordinary, &found.Ordinary
	if p.Policy && Commercial(v.Provider) {
		first, outcome = handedOver, &found.HandedOver
	}
	err := v.withProber(ctx, p, first, func(r *prober) (err error) {
		if p.Policy && v.NewDemand != nil {
			r.batch.AwaitMetrics(ctx, p.Time)
			r.meter = newMeter(ctx, v.NewDemand(), r.copy.Series)
		}
		if *outcome, err = r.watchCount(ctx); err != nil {
			return err
		}
		if r.meter != nil {
			found.Metrics = r.meter.settle(ctx, r.succeeded)
		}
		return r.tryLimits(ctx, &found)
	})
	if !Commercial(v.Provider) {
		found.HandedOver = found.Ordinary
	}
	if err == nil && v.Trials(p) > 1 {
		err = v.withProber(ctx, p, ordinary, func(r *prober) (err error) {
			found.Ordinary, err = r.watchCount(ctx)
			return err
		})
	}
	return found, err
}
