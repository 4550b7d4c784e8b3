package remote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/thaw/thaw/harness/builtin"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/plain"
)

// The labels that OpenFaaS's autoscalers read.
const (
	ScaleMin    = openfaas.ScaleLabelPrefix + "min"
	ScaleMax    = openfaas.ScaleLabelPrefix + "max"
	ScaleZero   = openfaas.ScaleLabelPrefix + "zero"
	ScaleFactor = openfaas.ScaleLabelPrefix + "factor"
)

const mostFreeFunctions = 15

// Free reports whether it is Community Edition, on Kubernetes or as faasd.
func Free(p openfaas.Provider) bool { return p.Range().Least > 0 }

// Commercial reports whether it is taken for Standard, Enterprise or Edge, whose autoscalers read each function's labels.
func Commercial(p openfaas.Provider) bool { return !Free(p) && !p.Embedded() }

// Edition is the provider's name for people.
func Edition(p openfaas.Provider) string {
	name := fmt.Sprintf("%.40q", p.Name)
	switch {
	case p.Embedded():
		return "Thaw's embedded platform"
	case p.Community():
		return "OpenFaaS Community Edition"
	case Free(p):
		return "faasd Community Edition"
	case p.Faasd():
		return "OpenFaaS Edge (assumed from provider " + name + ")"
	}
	return "OpenFaaS Standard (assumed from provider " + name + ")"
}

// MostFunctions is zero where the limit is not known.
func MostFunctions(p openfaas.Provider) int {
	if Free(p) {
		return mostFreeFunctions
	}
	return 0
}

// CheckRoom makes sure that the namespace can be listed, and that the edition allows so many more functions.
// It returns how many could still be added after those, or -1 if there is no known limit.
func (v *Visit) CheckRoom(ctx context.Context, more int) (spare int, err error) {
	functions, err := v.list(ctx)
	most := MostFunctions(v.Provider)
	if err != nil || most == 0 {
		return -1, err
	}
	if spare = most - len(functions) - more; spare < 0 {
		return 0, fmt.Errorf("%s runs at most %d functions and has %d, so there is no room for %d more",
			Edition(v.Provider), most, len(functions), more)
	}
	return spare, nil
}

// FactorTrap reports whether every call to a function answers 404 while the gateway scales from zero.
func FactorTrap(p openfaas.Provider, labels map[string]string) bool {
	factor, err := strconv.Atoi(labels[ScaleFactor])
	return Free(p) && err == nil && factor == 0
}

// Fit returns a function as the edition will accept it, with the labels that had to go, or says why it cannot run there.
func (v *Visit) Fit(function openfaas.Deployment) (fitted openfaas.Deployment, dropped []string, err error) {
	if function.Image == builtin.Image && !v.Provider.Embedded() {
		return function, nil, ErrLocalImage
	}
	scaling, err := function.PlatformScaling()
	most := v.Provider.Range().Most
	switch {
	case err != nil:
		return function, nil, err
	case scaling.Min > most:
		return function, nil, fmt.Errorf("label %s is %d, and %s runs at most %s", ScaleMin, scaling.Min, Edition(v.Provider), plain.Plural(most, "replica"))
	case FactorTrap(v.Provider, function.Labels):
		return function, nil, fmt.Errorf("label %s is 0, with which this gateway answers 404 to every call; remove it", ScaleFactor)
	case !v.Provider.Community():
		return function, nil, nil
	}
	function.Labels = maps.Clone(function.Labels)
	for _, name := range []string{"zero", "zero-duration", "type", "target", "max"} {
		key := openfaas.ScaleLabelPrefix + name
		if _, has := function.Labels[key]; has && (key != ScaleMax || scaling.Max > most) {
			delete(function.Labels, key)
			dropped = append(dropped, key)
		}
	}
	return function, dropped, nil
}

// ErrLocalImage says that the built-in functions' image is in no registry.
var ErrLocalImage = errors.New("a real installation cannot pull the built-in image " + builtin.Image + ". " +
	"Set THAW_IMAGE to a name that you can push and it can pull (without credentials, on Community Edition), and in Thaw's source folder run:\n" +
	"  faas-cli build -f stack.yml --filter hello-world && faas-cli push -f stack.yml --filter hello-world")

// ForPlatform gives the installation's own autoscaler the bounds that a policy gets, zero included. Otherwise the
// labels of a function that has been handed over would hold it at one replica.
func (v *Visit) ForPlatform(function openfaas.Deployment, bounds openfaas.Scaling) openfaas.Deployment {
	if bounds.Firm {
		function.Labels = labelled(function.Labels, ScaleMin, strconv.Itoa(bounds.Min), ScaleMax, strconv.Itoa(bounds.Max))
	}
	if Commercial(v.Provider) {
		function.Labels = labelled(function.Labels, ScaleZero, strconv.FormatBool(!bounds.NeverZero))
	}
	return function
}

// ForPolicy hands a function to a policy that keeps it within bounds, and takes it from an autoscaler that
// reads labels. No label takes it from Community Edition's.
func (v *Visit) ForPolicy(function openfaas.Deployment, bounds openfaas.Scaling) openfaas.Deployment {
	awake, least := strconv.Itoa(bounds.Min), "0"
	if bounds.NeverZero {
		least = awake
	}
	function.Labels = labelled(function.Labels, openfaas.MinLabel, least, openfaas.MaxLabel, strconv.Itoa(bounds.Max))
	if Commercial(v.Provider) {
		function.Labels = labelled(function.Labels, ScaleMin, awake, ScaleMax, awake, ScaleZero, "false")
	}
	return function
}

// SwitchOff says how to stop whatever else sets a function's replicas.
func SwitchOff(p openfaas.Provider) string {
	const others = "stop any other controller of replicas"
	switch {
	case p.Community():
		return "switch Alertmanager off (kubectl scale -n openfaas deploy/alertmanager --replicas=0), which stops autoscaling for every function, and " + others
	case Commercial(p) && !p.Faasd():
		return others + "; failing that, set the Helm value autoscaler.enabled=false, which stops autoscaling for every function"
	}
	return others
}
