package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/thaw/thaw/internal/demand"
	"github.com/thaw/thaw/internal/openfaas"
)

const (
	// lateMetrics is a lag that leaves a policy noticeably slow to scale out.
	lateMetrics = 15
	// metricsSettle is how long a gateway's own poll, and then a scrape, may take to show a change.
	metricsSettle = 30 * time.Second
	allReplicas   = "Give --metrics once for each of the gateway's replicas, or use --prometheus."
)

func (e *examination) checkMetrics(ctx context.Context) {
	if e.site.NewDemand == nil {
		e.add("metrics", Fail, "None were named, and agentd needs them.", "Give --metrics with the gateway's port 8082, or --prometheus.")
		return
	}
	sample, err := e.site.NewDemand().Read(ctx, time.Now().Unix())
	if len(e.functions) == 0 && errors.Is(err, demand.ErrNoFunction) {
		// A probe brings a function of its own.
		if !e.Probe {
			e.add("metrics", Unknown, "Their address answers, but with no function yet nothing shows that they are this gateway's.", tryProbe)
		}
		return
	} else if err != nil {
		e.add("metrics", Fail, "They cannot be read: "+err.Error(), "Check that --metrics is the gateway's port 8082, or that this Prometheus scrapes it.")
		return
	}
	settled := where(e.functions, func(f openfaas.Status) bool { return time.Since(f.CreatedAt) > metricsSettle })
	absent := func(f openfaas.Status) bool {
		_, found := sample.Functions[f.Series()]
		return !found
	}
	switch missing := where(e.functions, absent); {
	case len(missing) == 0:
		e.add("metrics", OK, fmt.Sprintf("They cover every listed function, and a request may take %d s to show.", sample.Lag), "")
	case len(where(settled, absent)) == 0:
		e.add("metrics", Unknown, "They do not yet have "+names(missing)+", deployed just now.", "Run again in a minute.")
	default:
		verdict := e.failIfManaged(missing)
		if len(missing) == len(e.functions) {
			verdict = Fail
		}
		e.add("metrics", verdict, "They lack "+names(missing)+", which agentd would never scale down.", "Check that they are this installation's, and that no rule drops series.")
	}
	if sample.Doubt != "" {
		e.add("metrics", Fail, "Some load may be missing, so agentd would scale nothing down: "+sample.Doubt, "Make every replica of the gateway readable.")
	}
	if sample.Lag > lateMetrics {
		e.add("metrics", Warn, fmt.Sprintf("A lag of %d s delays every reaction to load by as much.", sample.Lag), "Scrape the gateway every 5 s, or use --metrics.")
	}
	e.compareCounts(settled, sample)
}

// compareCounts is the only sign of stale metrics that needs no traffic.
func (e *examination) compareCounts(functions []openfaas.Status, sample demand.Sample) {
	differing := where(functions, func(f openfaas.Status) bool {
		shown, found := sample.Functions[f.Series()]
		return found && shown.Replicas != demand.Unknown && shown.Replicas != f.Replicas
	})
	if len(differing) > 0 {
		e.add("metrics", Warn, "Their replica count is not the API's for "+names(differing)+". That is normal just after scaling.", "Run again. If it stays so, they are stale.")
	}
}

func (e *examination) checkFreshness() {
	if e.site.NewDemand == nil {
		return
	}
	if e.probed == nil {
		e.add("coverage", Unknown, "Only known calls can show that the metrics are fresh and count every replica of the gateway.", tryProbe)
	} else if coverage := e.probed.Metrics; coverage.Problem() != nil {
		e.add("coverage", Fail, "A policy would miss load: "+coverage.Problem().Error()+".", allReplicas)
	} else {
		e.add("coverage", OK, fmt.Sprintf("The metrics showed %d of the probe's %d calls, within %v of the last.", coverage.Shown, coverage.Sent, coverage.Delay.Round(time.Second)+time.Second), "")
	}
}
