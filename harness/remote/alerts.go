package remote

import (
	"context"
	"slices"
)

// scalingAlert is the rule through which Community Edition scales.
const scalingAlert = "APIHighInvocationRate"

// AskPrometheus says whether Community Edition's autoscaler is set up. Prometheus lists an Alertmanager that is
// configured even if it is not running, so Found is likely rather than sure.
func (v *Visit) AskPrometheus(ctx context.Context) Trial {
	if v.Prometheus == nil {
		return Trial{Unknown, "no Prometheus was named to ask about Alertmanager"}
	}
	rules, err := v.Prometheus.AlertRules(ctx)
	if err != nil {
		return Trial{Unknown, err.Error()}
	}
	if !slices.Contains(rules, scalingAlert) {
		return Trial{Unknown, "this Prometheus has no alert " + scalingAlert + ", but the installation's own may"}
	}
	switch managers, err := v.Prometheus.Alertmanagers(ctx); {
	case err != nil:
		return Trial{Unknown, err.Error()}
	case len(managers) == 0:
		return Trial{None, "Prometheus has the alert " + scalingAlert + " and no Alertmanager to send it to"}
	}
	return Trial{Found, "Prometheus sends the alert " + scalingAlert + " to an Alertmanager"}
}
