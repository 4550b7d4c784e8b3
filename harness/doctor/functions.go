package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/loop"
	"github.com/thaw/thaw/harness/remote"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/plain"
)

func problemOf(function openfaas.Status) error {
	_, err := control.Describe(function.Name, function.Settings, control.DefaultSlots)
	return err
}

func (e *examination) checkFunctions() {
	const label = loop.ManageLabel
	if e.managed = where(e.functions, e.manages); len(e.managed) == 0 {
		e.add("functions", Warn, "agentd would learn from every function, and scale none.", "Label each that it should scale "+label+"=true, or give it --all.")
	} else {
		e.add("functions", OK, fmt.Sprintf("agentd would scale %d of %s: %s.", len(e.managed), plain.Plural(len(e.functions), "function"), names(e.managed)), "")
	}

	if invalid := where(e.functions, func(f openfaas.Status) bool { return problemOf(f) != nil }); len(invalid) > 0 {
		lines := []string{"These settings cannot be read, so agentd would leave " + names(invalid) + " alone:"}
		for _, f := range invalid[:min(len(invalid), namesShown)] {
			lines = append(lines, f.QualifiedName()+": "+strings.ReplaceAll(problemOf(f).Error(), "\n", "; "))
		}
		e.add("labels", e.failIfManaged(invalid), strings.Join(lines, "\n"), "Correct them, and deploy again.")
	}
	unclear := where(e.functions, func(f openfaas.Status) bool {
		return !e.All && !slices.Contains([]string{"", "true", "false"}, f.Labels[label])
	})
	if len(unclear) > 0 {
		e.add("labels", Warn, label+" is neither true nor false on "+names(unclear)+", which counts as false.", "Write it as "+label+"=true.")
	}
	if trapped := where(e.functions, func(f openfaas.Status) bool { return remote.FactorTrap(e.visit.Provider, f.Labels) }); len(trapped) > 0 {
		e.add("labels", e.failIfManaged(trapped),
			remote.ScaleFactor+" is 0 on "+names(trapped)+". While the gateway scales from zero, as it does by default, every call to such a function gets 404.",
			"Remove the label. It is no safe way to switch the autoscaler off.")
	}
	e.checkLeftovers()
}

func (e *examination) checkLeftovers() {
	told := map[string]bool{"": true}
	for _, f := range e.functions {
		if id := f.Labels[openfaas.RunLabel]; !told[id] && openfaas.CheckName(id) == nil {
			told[id] = true
			own := where(e.functions, func(other openfaas.Status) bool { return other.Labels[openfaas.RunLabel] == id })
			e.add("leftovers", Warn, "A run of Thaw that is still going, or was killed, deployed "+names(own)+".",
				"If it is over, run:\n  "+remote.RemovalCommand(e.site.URL, f.Namespace, id))
		}
	}
}
