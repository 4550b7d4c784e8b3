// Package doctor checks whether agentd can run on an installation, and says what to change.
package doctor

import (
	"context"
	"slices"
	"time"

	"github.com/thaw/thaw/agentd/loop"
	"github.com/thaw/thaw/harness/remote"
	"github.com/thaw/thaw/internal/installation"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/suggest"
)

// namesShown is how many functions a finding lists.
const namesShown = 5

// Options say what to check for.
type Options struct {
	// All takes every function to be managed, as agentd --all does.
	All bool
	// Probe allows a function with the Image to be deployed, and watched for ProbeTime.
	Probe     bool
	Image     string
	ProbeTime time.Duration
	// Say is told of anything slow before it begins.
	Say func(line string)
}

type examination struct {
	Options
	site   *installation.Installation
	visit  *remote.Visit
	checks []Check
	// functions are those of every namespace that agentd would list, and managed those that it would scale.
	functions, managed []openfaas.Status
	// probed is nil unless a probe ran to its end.
	probed *remote.Findings
}

// Examine makes only reading calls, unless the options allow a probe.
func Examine(ctx context.Context, site *installation.Installation, options Options) Report {
	e := &examination{Options: options, site: site}
	if e.checkAccess(ctx) && e.checkNamespaces(ctx) {
		e.checkEdition()
		e.checkFunctions()
		e.checkMetrics(ctx)
		if e.Probe {
			e.probe(ctx)
		}
		e.checkLimits()
		e.checkFreshness()
		e.checkAutoscalers(ctx)
	}
	failed := slices.ContainsFunc(e.checks, func(c Check) bool { return c.Verdict == Fail })
	return Report{Format: format, Ready: !failed && ctx.Err() == nil, Checks: e.checks}
}

func (e *examination) add(name string, verdict Verdict, finding, remedy string) {
	e.checks = append(e.checks, Check{name, verdict, finding, remedy})
}

func (e *examination) manages(function openfaas.Status) bool {
	return function.Lasting() && loop.Config{All: e.All}.Manages(function)
}

func where(functions []openfaas.Status, holds func(openfaas.Status) bool) []openfaas.Status {
	return slices.DeleteFunc(slices.Clone(functions), func(f openfaas.Status) bool { return !holds(f) })
}

func names(functions []openfaas.Status) string {
	var all []string
	for _, f := range functions {
		all = append(all, f.QualifiedName())
	}
	return suggest.List(all, namesShown)
}

// failIfManaged is the verdict on a fault of some functions, which stops agentd only from scaling those.
func (e *examination) failIfManaged(functions []openfaas.Status) Verdict {
	if slices.ContainsFunc(functions, e.manages) {
		return Fail
	}
	return Warn
}
