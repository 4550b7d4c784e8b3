package scenario

import (
	"cmp"
	"maps"
	"strconv"

	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/yamlfile"
)

// overrides replace a function's settings in the stack. A zero field leaves the stack's.
type overrides struct {
	limits      openfaas.Resources
	maxReplicas int
}

func readOverrides(limits, maxReplicas yamlfile.Value) overrides {
	o := overrides{maxReplicas: count(maxReplicas, 0, openfaas.MaxReplicas)}
	fields := limits.Fields("memory", "cpu")
	o.limits.Memory, _ = fields.Get("memory").Text()
	o.limits.CPU, _ = fields.Get("cpu").Text()
	if _, err := o.limits.Parse(); err != nil {
		limits.Failf("limits: %v", err)
	}
	return o
}

// apply changes nothing that the settings share with the stack.
func (o overrides) apply(settings *openfaas.Settings) error {
	if o.limits != (openfaas.Resources{}) {
		own := cmp.Or(settings.Limits, &openfaas.Resources{})
		settings.Limits = &openfaas.Resources{Memory: cmp.Or(o.limits.Memory, own.Memory), CPU: cmp.Or(o.limits.CPU, own.CPU)}
	}
	if o.maxReplicas == 0 {
		return nil
	}
	labels := map[string]string{}
	maps.Copy(labels, settings.Labels)
	labels[openfaas.ScaleLabelPrefix+"max"] = strconv.Itoa(o.maxReplicas)
	delete(labels, openfaas.MaxLabel)
	settings.Labels = labels
	_, err := settings.Scaling()
	return err
}
