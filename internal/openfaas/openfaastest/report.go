package openfaastest

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/thaw/thaw/internal/openfaas"
)

// report is what the edition says of a function, in a list or alone.
func (g *Gateway) report(f *Function, r *http.Request) map[string]any {
	status := openfaas.Status{Name: f.Service, Settings: f.Settings, Replicas: f.Replicas, AvailableReplicas: f.Ready, CreatedAt: f.createdAt}
	status.Namespace = cmp.Or(f.Namespace, openfaas.DefaultNamespace)
	switch g.edition {
	case Community:
		status.EnvVars, status.Constraints, status.ReadOnlyRootFilesystem = nil, nil, false
		status.Labels = with(f.Labels, "faas_function", f.Service)
		if f.Updates > 0 {
			status.Labels[openfaas.RevisionLabel] = strconv.Itoa(f.Updates)
		}
		status.Annotations = with(f.Annotations, "prometheus.io.scrape", "false")
		status.Secrets = slices.Sorted(slices.Values(f.Secrets))
		status.Limits, status.Requests = respell(f.Limits), respell(f.Requests)
	case Faasd:
		status.Limits, status.Requests = nil, nil
		if r.Pattern == List {
			status.AvailableReplicas = 0
			if f.Limits != nil {
				status.Limits = &openfaas.Resources{Memory: f.Limits.Memory}
			}
		}
	default:
		if r.URL.Query().Get("usage") == "1" && f.Ready > 0 {
			status.Usage = f.Usage
		}
	}
	var fields map[string]any
	text, _ := json.Marshal(status)
	_ = json.Unmarshal(text, &fields)
	maps.Copy(fields, f.Extra)
	return fields
}

// with adds a key that the values lack.
func with(values map[string]string, key, value string) map[string]string {
	all := map[string]string{key: value}
	maps.Copy(all, values)
	return all
}

// respell writes quantities afresh, and one that is not set as 0, as Kubernetes' library does.
func respell(resources *openfaas.Resources) *openfaas.Resources {
	amounts, _ := resources.Parse()
	if resources = amounts.Resources(); resources != nil {
		resources.Memory, resources.CPU = cmp.Or(resources.Memory, "0"), cmp.Or(resources.CPU, "0")
	}
	return resources
}
