// Package catalog lists the built-in policies.
package catalog

import (
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/histogram"
	"github.com/thaw/thaw/agentd/policy/hpa"
	"github.com/thaw/thaw/agentd/policy/keepalive"
	"github.com/thaw/thaw/agentd/policy/knative"
	"github.com/thaw/thaw/agentd/policy/openfaasce"
	"github.com/thaw/thaw/agentd/policy/openfaasrps"
	"github.com/thaw/thaw/agentd/policy/oracle"
	"github.com/thaw/thaw/agentd/policy/passive"
	"github.com/thaw/thaw/agentd/policy/qreplicas"
	"github.com/thaw/thaw/agentd/policy/qresources"
	"github.com/thaw/thaw/agentd/policy/thaw"
)

// With returns the built-in policies followed by the extra ones.
func With(extra ...policy.Kind) []policy.Kind {
	return append([]policy.Kind{
		openfaasrps.Kind, openfaasce.Kind, passive.Kind, keepalive.Kind, histogram.Kind,
		knative.Kind, hpa.Kind, oracle.Kind, qresources.Kind, qreplicas.Kind, thaw.Kind,
	}, extra...)
}
