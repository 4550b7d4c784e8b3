package doctor

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/thaw/thaw/harness/builtin"
	"github.com/thaw/thaw/harness/remote"
	"github.com/thaw/thaw/harness/workload"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/plain"
)

const tryProbe = "Run again with --probe to find out."

func (e *examination) checkEdition() {
	provider := e.visit.Provider
	finding := remote.Edition(provider) + "."
	if most := remote.MostFunctions(provider); most > 0 {
		finding += fmt.Sprintf(" It runs %d of at most %d functions.", len(e.functions), most)
	}
	e.add("edition", OK, finding, "")
}

func (e *examination) probe(ctx context.Context) {
	function, _, err := e.visit.Fit(openfaas.Deployment{Settings: openfaas.Settings{
		Image: cmp.Or(e.Image, builtin.Image), EnvVars: map[string]string{"function": "hello-world"},
		Limits: &openfaas.Resources{Memory: "128Mi"},
	}})
	if err == nil {
		_, err = e.visit.CheckRoom(ctx, 1)
	}
	if err != nil {
		e.add("probe", Fail, "It was not run: "+err.Error(), "")
		return
	}
	probe := remote.Probe{Function: function, Request: workload.Request{Method: http.MethodGet}, Time: e.ProbeTime, Platform: true, Policy: true, Cap: true}
	e.Say(fmt.Sprintf("Probing for about %v, with %d requests a second. %s", time.Duration(e.visit.Trials(probe))*e.ProbeTime, remote.ProbeRate, e.visit.IfKilled()))
	found, err := e.visit.Probe(ctx, probe)
	if err != nil {
		e.add("probe", Fail, err.Error(), "")
		return
	}
	e.probed = &found
}

func (e *examination) checkLimits() {
	provider, found := e.visit.Provider, e.probed
	tried := ""
	if found != nil && found.Granted > 0 {
		tried = fmt.Sprintf(" Asking for 6 replicas gave %d.", found.Granted)
	}
	switch most := provider.Range().Most; {
	case remote.Free(provider) && most == 1:
		e.add("limits", Warn, "Every function has exactly one replica, so agentd can change nothing here."+tried, "Use 'thaw simulate' to see what another edition would allow.")
	case remote.Free(provider):
		e.add("limits", Warn, fmt.Sprintf("A function has 1 to %s, and never zero. agentd can scale out sooner, but cannot save the last replica's memory.%s",
			plain.Plural(most, "replica"), tried), "")
	case tried == "" && provider.Embedded():
		e.add("limits", OK, "Functions go to zero and wake from it.", "")
	case found == nil:
		e.add("limits", Unknown, "This edition should allow zero. Whether the gateway wakes a function from zero cannot be read from outside.", tryProbe)
	case tried == "":
		e.add("limits", Unknown, "They were not tried, since something else writes the count.", "")
	case found.Narrowed != "":
		verdict, finding := Warn, "Zero does not work: "+found.Narrowed+"."+tried
		if exposed := where(e.managed, mayGoToZero); found.Stranded && len(exposed) > 0 {
			verdict, finding = Fail, finding+" agentd would scale "+names(exposed)+" to zero, and calls would then fail."
		}
		e.add("limits", verdict, finding,
			"Turn on the gateway's scale_from_zero (Helm: gateway.scaleFromZero=true), or label each managed function "+openfaas.MinLabel+"=1.")
	default:
		e.add("limits", OK, fmt.Sprintf("A function went to zero, and a call woke it in %v.%s", found.Wake.Round(10*time.Millisecond), tried), "")
	}
}

func mayGoToZero(function openfaas.Status) bool {
	scaling, err := function.Scaling()
	return err == nil && !scaling.NeverZero
}
