package doctor

import (
	"context"

	"github.com/thaw/thaw/harness/remote"
	"github.com/thaw/thaw/internal/openfaas"
)

const autoscalers = "autoscalers"

func (e *examination) checkAutoscalers(ctx context.Context) {
	provider := e.visit.Provider
	switchOff := "Before agentd scales anything, " + remote.SwitchOff(provider) + "."
	switch {
	case e.probed != nil && e.probed.HandedOver.Writer == remote.Found:
		e.add(autoscalers, Fail, "Something else sets replica counts, whatever the labels: "+e.probed.HandedOver.Evidence+".", switchOff)
	case remote.Commercial(provider):
		e.checkHandOver()
	case e.probed != nil && e.probed.HandedOver.Writer == remote.None:
		e.add(autoscalers, OK, "No other showed: "+e.probed.HandedOver.Evidence+".", "")
	case provider.Community():
		e.checkAlertmanager(ctx, switchOff)
	default:
		e.add(autoscalers, OK, "This platform has none of its own. Another agentd would not show here.", "")
	}
}

func (e *examination) checkAlertmanager(ctx context.Context, switchOff string) {
	switch asked := e.visit.AskPrometheus(ctx); asked.Writer {
	case remote.None:
		e.add(autoscalers, OK, "Community Edition's is off: "+asked.Evidence+".", "")
	case remote.Found:
		e.add(autoscalers, Fail, "Community Edition's seems to be on: "+asked.Evidence+". Prometheus also lists one that is at zero replicas, so --probe has the last word.", switchOff)
	default:
		e.add(autoscalers, Unknown, "Community Edition's is on unless it was switched off, and "+asked.Evidence+".", tryProbe+" "+switchOff)
	}
}

// checkHandOver reads the labels by which a commercial autoscaler leaves a function alone.
func (e *examination) checkHandOver() {
	provider := e.visit.Provider
	contested := where(e.managed, func(f openfaas.Status) bool {
		scaling, _ := f.PlatformScaling()
		return f.Labels[remote.ScaleZero] == "true" || (scaling.Min != scaling.Max && !provider.Faasd())
	})
	remedy := "Give each " + remote.ScaleMin + "=1, " + remote.ScaleMax + "=1 and " + remote.ScaleZero + "=false, and put agentd's bounds in " +
		openfaas.MinLabel + " (0 allows zero) and " + openfaas.MaxLabel + "."
	switch {
	case e.probed != nil && e.probed.Ordinary.Writer == remote.None && !provider.Faasd():
		e.add(autoscalers, OK, "The installation's own does not scale on load: "+e.probed.Ordinary.Evidence+".", "")
		if idled := where(contested, func(f openfaas.Status) bool { return f.Labels[remote.ScaleZero] == "true" }); len(idled) > 0 {
			e.add(autoscalers, Warn, "It may still scale "+names(idled)+" to zero, which is too slow to probe.", "Set "+remote.ScaleZero+"=false on each.")
		}
	case len(contested) > 0 && e.probed != nil && !provider.Faasd():
		e.add(autoscalers, Fail, "The installation's own is on ("+e.probed.Ordinary.Evidence+"), and would fight agentd over "+names(contested)+".", remedy)
	case len(contested) > 0:
		e.add(autoscalers, Fail, "Unless it is switched off, the installation's own would fight agentd over "+names(contested)+". --probe can tell.", remedy)
	case e.probed != nil:
		e.add(autoscalers, OK, "The installation's own leaves alone a function that is handed over: "+e.probed.HandedOver.Evidence+".", "")
	default:
		e.add(autoscalers, OK, "No managed function has labels that ask for the installation's own. That rests on its documentation; --probe tries it.", "")
	}
	stuck := where(e.managed, func(f openfaas.Status) bool {
		scaling, err := f.Scaling()
		return err == nil && scaling.NeverZero && scaling.Min == scaling.Max && !scaling.Firm
	})
	if len(stuck) > 0 {
		e.add("labels", Warn, "The labels of "+names(stuck)+" allow only one count, so agentd would change nothing.", "Add "+openfaas.MinLabel+" and "+openfaas.MaxLabel+".")
	}
}
