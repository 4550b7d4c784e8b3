package openfaastest

import (
	"context"
	"math"
	"time"

	"github.com/thaw/thaw/internal/openfaas"
)

// alertRate is the requests a second above which Community Edition's alert fires.
const alertRate = 5

// Autoscale runs the edition's own autoscaler until stop is called or the test ends. It decides once a period,
// from that period's requests, where a real one takes tens of seconds. faasd has none.
func (g *Gateway) Autoscale(period time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(g.closing)
	stopped := make(chan struct{})
	g.running.Go(func() {
		defer close(stopped)
		last, firing := map[string]Function{}, map[string]bool{}
		for {
			g.locked(func() {
				for key, f := range g.functions {
					before, seen := last[key]
					last[key] = *f
					served, failed := float64(f.Served-before.Served), float64(f.Failed-before.Failed)
					switch {
					case !seen:
					case g.edition == Standard:
						f.followLoad((served + failed) / period.Seconds())
					case g.edition == Community:
						// A notification is sent while the alert fires, and once when it resolves.
						fires := served/period.Seconds() > alertRate
						if scaling, _ := f.PlatformScaling(); fires || firing[key] {
							f.setReplicas(scaling.AfterAlert(f.Replicas, fires))
						}
						firing[key] = fires
					}
				}
			})
			select {
			case <-time.After(period):
			case <-ctx.Done():
				return
			}
		}
	})
	return func() {
		cancel()
		<-stopped
	}
}

// followLoad is one turn of Standard's autoscaler. It leaves a function at zero for the gateway to wake.
func (f *Function) followLoad(rate float64) {
	scaling, _ := f.PlatformScaling()
	switch {
	case f.Replicas == 0:
	case f.Labels[openfaas.ScaleLabelPrefix+"zero"] == "true" && f.InFlight == 0 && f.Ready > 0 && time.Since(f.calledAt) >= scaling.ZeroAfter:
		f.setReplicas(0)
	case scaling.Min != scaling.Max:
		needed := int(math.Ceil(rate / (float64(scaling.TargetRPS) * scaling.Proportion)))
		f.setReplicas(min(max(needed, scaling.Min), scaling.Max))
	}
}
