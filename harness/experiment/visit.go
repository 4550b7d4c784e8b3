package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/passive"
	"github.com/thaw/thaw/harness/remote"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/installation"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/plain"
)

// GatewayPolicies are compared on an installation unless others are asked for.
var GatewayPolicies = []string{passive.Kind.Name, "thaw"}

// Visit is an evaluation on an installation that Thaw did not start. Call Check, Probe and Run in turn.
type Visit struct {
	*Evaluation
	site      *installation.Installation
	namespace string
	probeTime time.Duration

	guest *remote.Visit
	// fitted are the members as the edition accepts them.
	fitted []openfaas.Deployment
	found  remote.Findings
	// findings are the notes about the installation.
	findings []string
}

func leavesToPlatform(spec policy.Spec) bool { return spec.Kind.Name == passive.Kind.Name }
func runsPolicy(spec policy.Spec) bool       { return !leavesToPlatform(spec) }

// Visit checks what it can without calling the installation.
func (p *Plan) Visit(site *installation.Installation, probeTime time.Duration, progress func(Progress)) (*Visit, error) {
	e, err := p.newEvaluation(Live{RealTime: true, Progress: progress})
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(p.specs, runsPolicy); i >= 0 && site.NewDemand == nil {
		return nil, fmt.Errorf("policy %q needs the gateway's metrics: give --metrics or --prometheus, or run only --policy platform", p.specs[i].Text)
	}
	namespaces := site.Namespaces
	if len(namespaces) == 0 {
		for _, m := range p.members {
			namespaces = append(namespaces, m.Namespace)
		}
	}
	if namespaces = slices.Compact(slices.Clone(namespaces)); len(namespaces) != 1 {
		return nil, errors.New("an evaluation deploys into one namespace: name it with one --namespace")
	}
	err = p.setResizersAside(&lack{
		"it resizes replicas, which an installation does by replacing them where its status does not show it",
		"evaluate it without --gateway, on --runtime docker",
	})
	return &Visit{Evaluation: e, site: site, namespace: namespaces[0], probeTime: probeTime}, err
}

// Connect asks what the installation is.
func (v *Visit) Connect(ctx context.Context) (err error) {
	v.guest, err = remote.Begin(ctx, v.site, v.namespace)
	return err
}

// Check holds the plan against the edition's limits, and returns what to say before anything is deployed.
func (v *Visit) Check(ctx context.Context) (announcement []string, err error) {
	provider, edition := v.guest.Provider, remote.Edition(v.guest.Provider)
	var problems []error
	var dropped []string
	for _, m := range v.members {
		fitted, labels, err := v.guest.Fit(m.Deployment)
		if errors.Is(err, remote.ErrLocalImage) {
			return nil, err
		} else if err != nil {
			problems = append(problems, v.aboutFunction(m.Function, err))
		}
		v.fitted, dropped = append(v.fitted, fitted), append(dropped, labels...)
	}
	spare, noRoom := v.guest.CheckRoom(ctx, len(v.members))
	if err := errors.Join(append(problems, noRoom)...); err != nil {
		return nil, err
	}
	if remote.Free(provider) {
		lacking := &lack{"it needs the replicas' CPU use, which " + edition + " does not report", "evaluate it without --gateway"}
		if err := v.setAside(lacking, func(spec policy.Spec) bool { return spec.Kind.Needs.CPU }); err != nil {
			return nil, err
		}
		v.findings = append(v.findings, fmt.Sprintf("%s cannot scale to zero, and runs at most %s of a function. No policy can save a cold start or the last replica's memory there.",
			edition, plain.Plural(provider.Range().Most, "replica")))
	}
	if slices.Sort(dropped); len(dropped) > 0 {
		v.findings = append(v.findings, "These labels are left off, since the edition does not take them: "+strings.Join(slices.Compact(dropped), ", ")+".")
	}
	return slices.Concat(v.findings, v.introduction(spare), v.Announcement()), nil
}

func (v *Visit) introduction(spare int) []string {
	probing := time.Duration(v.guest.Trials(v.probe())) * v.probeTime
	turns := v.turns()
	lines := []string{
		fmt.Sprintf("This runs in real time on %s, and will take about %s: %d × %s, after a probe of up to %s.",
			remote.Edition(v.guest.Provider), durations.Format((time.Duration(turns)*v.traffic.Length + probing).Round(time.Second)),
			turns, durations.Format(v.traffic.Length.Round(time.Second)), durations.Format(probing)),
		fmt.Sprintf("Each arm sends %s to copies of %s. The probe sends %d a second to a copy of %s.",
			plain.Plural(v.requests, "request"), plain.Plural(len(v.members), "function"), remote.ProbeRate, v.members[0].Service),
	}
	var secrets []string
	for _, m := range v.members {
		secrets = append(secrets, m.Secrets...)
	}
	if slices.Sort(secrets); len(secrets) > 0 {
		lines = append(lines, "The copies really run, with the installation's own secrets, which must exist: "+strings.Join(slices.Compact(secrets), ", "))
	}
	if spare == 0 {
		lines = append(lines, "They fill the edition's limit, so nobody can deploy another function meanwhile.")
	}
	return append(lines, v.guest.IfKilled())
}

func (v *Visit) probe() remote.Probe {
	return remote.Probe{
		Function: v.members[0].Deployment, Request: v.members[0].request, Time: v.probeTime,
		Platform: slices.ContainsFunc(v.specs, leavesToPlatform), Policy: slices.ContainsFunc(v.specs, runsPolicy),
	}
}

// ErrUnfit marks a run that the installation, as it is set up, cannot give a fair result for.
var ErrUnfit = errors.New("nothing was run")

// Probe tries the installation with a function of its own, sets aside the arms that cannot run, and returns what to say.
func (v *Visit) Probe(ctx context.Context) (lines []string, err error) {
	if v.found, err = v.guest.Probe(ctx, v.probe()); err != nil {
		return nil, fmt.Errorf("probing the installation: %w", err)
	}
	if v.found.Ordinary.Writer == remote.Unknown {
		if asked := v.guest.AskPrometheus(ctx); asked.Writer != remote.Unknown {
			v.found.Ordinary, v.found.HandedOver = asked, asked
		}
	}
	if err := v.setAside(v.lackToScale(), runsPolicy); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnfit, err)
	}
	if v.found.Narrowed != "" {
		lines = append(lines, "No function is scaled to zero in this run: "+v.found.Narrowed+".")
	}
	if slices.ContainsFunc(v.specs, leavesToPlatform) {
		lines = append(lines, v.describePlatform())
	}
	if trial := v.found.HandedOver; trial.Writer == remote.Unknown && slices.ContainsFunc(v.specs, runsPolicy) {
		lines = append(lines, "The probe could not tell whether another autoscaler is on: "+trial.Evidence+". An arm stops if one shows.")
	}
	v.findings = append(v.findings, lines...)
	for _, arm := range v.notRun {
		lines = append(lines, fmt.Sprintf("NOT RUNNING %s: %s. To run it, %s.", arm.Policy, arm.Reason, arm.Remedy))
	}
	return lines, nil
}

// lackToScale is nil if a policy would be alone in charge, and could see its functions' load.
func (v *Visit) lackToScale() *lack {
	if trial := v.found.HandedOver; trial.Writer == remote.Found {
		return &lack{
			"another autoscaler would fight it: " + trial.Evidence,
			remote.SwitchOff(v.guest.Provider) + "; then run it alone with --policy, and join the runs with 'thaw report DIR DIR'",
		}
	}
	if metrics := v.found.Metrics; metrics != nil && metrics.Problem() != nil {
		return &lack{metrics.Problem().Error(), "give --metrics once for each of the gateway's replicas, or --prometheus; 'thaw doctor' checks them"}
	}
	return nil
}

func (v *Visit) describePlatform() string {
	provider, trial := v.guest.Provider, v.found.Ordinary
	switch {
	case provider.Faasd() && remote.Free(provider):
		return "platform had NO AUTOSCALER: faasd has none, and keeps one replica."
	case provider.Faasd():
		return "platform is the installation's own scaling to zero, real and not emulated. The probe cannot tell whether that is on."
	case trial.Writer == remote.None:
		return "platform had NO AUTOSCALER, so it stands for a fixed count and not for OpenFaaS's scaling: " + trial.Evidence + ". Switch the autoscaler on to compare with it."
	case trial.Writer == remote.Unknown:
		return "platform MAY HAVE HAD NO AUTOSCALER: " + trial.Evidence + "."
	}
	text := "platform is the installation's own autoscaler, real and not emulated, and it was on: " + trial.Evidence + "."
	if remote.Commercial(provider) && v.found.Allowed.Least == 0 {
		text += " Its functions may go to zero unless their labels forbid it. They begin awake, since it cannot be given a history."
	}
	return text
}

// Run runs every arm, each on fresh copies of the functions.
func (v *Visit) Run(ctx context.Context, folder *results.Folder) (results.Summary, error) {
	summary, trial := v.newSummary(results.RealTime), v.found.Ordinary
	summary.Runtime = &runtimes.Info{Name: remote.Edition(v.guest.Provider)}
	summary.Installation = &results.Installation{
		Provider: v.guest.Provider, Allowed: v.found.Allowed, Autoscaler: string(trial.Writer), Evidence: trial.Evidence,
	}
	summary.Notes = slices.Concat(v.findings, summary.Notes, []string{
		"Cold starts, waits, queueing and replica time are inferred from polled status and the requests' timing. " +
			"The time that a replica takes to stop is not counted, which favours an arm that stops replicas often. " +
			"Latency includes the network, and the machine is the one that sent the load. CPU and memory use are unknown.",
	})
	var leftBehind *remote.LeftBehind
	err := v.runArms(ctx, folder, &summary, func(ctx context.Context, index int, spec policy.Spec, fresh policy.Policy) (outcome, error) {
		stage := &visitStage{Visit: v, spec: spec}
		measured, err := stage.run(ctx, fresh, v.announceArm(index, spec))
		summary.Notes = append(summary.Notes, stage.notes()...)
		left, _ := errors.AsType[*remote.LeftBehind](err)
		leftBehind = cmp.Or(left, leftBehind)
		if err == nil && spec.Kind.Needs.CPU && !stage.watch.SawCPU {
			return outcome{}, &lack{"it needs the replicas' CPU use, and the installation reported none", "evaluate it without --gateway"}
		}
		return measured, err
	})
	summary, err = v.conclude(ctx, folder, summary, err)
	if leftBehind != nil && !errors.Is(err, leftBehind) {
		// An interruption takes the place of every other error, and this one must be seen.
		err = errors.Join(err, leftBehind)
	}
	return summary, err
}
