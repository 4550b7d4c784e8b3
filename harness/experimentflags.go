package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/catalog"
	"github.com/thaw/thaw/harness/experiment"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/scenario"
	"github.com/thaw/thaw/harness/trace"
	"github.com/thaw/thaw/harness/tracecmd"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/stack"
)

// tracePolicies are compared on a trace that comes with no scenario. The user's own follow the built-in ones,
// since a sweep sets the last against every other.
func tracePolicies(kinds []policy.Kind) []string {
	specs := []string{"openfaas-rps", "openfaas-ce", "keepalive", "histogram", "knative", "hpa", "q-replicas", "thaw"}
	for _, own := range kinds[len(catalog.With()):] {
		if _, err := policy.ParseSpec(own.Name, kinds); err == nil && !slices.Contains(specs, own.Name) {
			specs = append(specs, own.Name)
		}
	}
	return append(specs, "oracle")
}

// experimentFlags are those that eval and simulate share.
type experimentFlags struct {
	policies          []string
	stack, out, trace string
	quick, json       bool
	seed              uint64
	repeats           int
	price             float64
	// history is nil unless it was given.
	history   *time.Duration
	window    time.Duration
	selection tracecmd.SelectionFlags
}

func (f *experimentFlags) register(command *cobra.Command) {
	builtins := scenario.Builtins()
	command.Long += "\n\nSCENARIO is a file, or one of: " + strings.Join(builtins, ", ") + "."
	command.ValidArgsFunction = cobra.FixedCompletions(builtins, cobra.ShellCompDirectiveDefault)
	set := command.Flags()
	set.StringArrayVar(&f.policies, "policy", nil, "a policy's `SPEC`, in place of the scenario's; repeat it, baseline first")
	set.StringVarP(&f.stack, "stack", "f", "", "take the functions from this stack `FILE`, not the built-in ten")
	set.StringVar(&f.trace, "trace", "", "take the calls from the trace at this `PATH`, a file or a folder")
	set.Func("history", "the `TIME` at the beginning that policies learn from, unscored, such as 9d", func(text string) error {
		history, err := wholeSeconds(text, 0)
		f.history = &history
		return err
	})
	set.Func("window", "score only this `TIME` after the history, such as 15m", func(text string) (err error) {
		f.window, err = wholeSeconds(text, time.Second)
		return err
	})
	f.selection.Register(set)
	set.BoolVar(&f.quick, "quick", false, "a smoke run: at most two runs and a tenth of the invocations, or a tenth of the time")
	set.Uint64Var(&f.seed, "seed", 1, "the seed of the arrivals and of all else that is drawn")
	set.Func("repeat", "play every policy `N` times, in shuffled order, and give ratios confidence intervals", func(text string) (err error) {
		f.repeats, err = strconv.Atoi(text)
		return within(err, f.repeats, 1, experiment.MaxRepeats)
	})
	registerPrice(set, &f.price)
	set.StringVar(&f.out, "out", "", "a new or empty `DIR` for the results (default results/SCENARIO-DATE-TIME)")
	set.BoolVar(&f.json, "json", false, "print the summary as JSON, and nothing else, on standard output")
}

func wholeSeconds(text string, least time.Duration) (time.Duration, error) {
	value, err := durations.Parse(text)
	if err != nil || value < least || value%time.Second != 0 {
		return 0, fmt.Errorf("want whole seconds with a unit, from %s, such as 90s, 16h or 9d", least)
	}
	return value, nil
}

func (f *experimentFlags) checkArgs(_ *cobra.Command, args []string) error {
	if len(args) > 1 || len(args) == 0 && f.trace == "" {
		return fmt.Errorf("want one SCENARIO, unless there is a --trace: a file, or one of %s", strings.Join(scenario.Builtins(), ", "))
	}
	return nil
}

// plan takes a scenario's name, or none for a trace that is played whole.
func (f *experimentFlags) plan(ctx context.Context, args []string, inputs experiment.Inputs) (*experiment.Plan, error) {
	var badScenario, badStack error
	inputs.Policies, inputs.Quick, inputs.Seed = f.policies, f.quick, f.seed
	inputs.Repeats, inputs.Price = f.repeats, f.price
	inputs.Scenario, badScenario = f.loadScenario(args, inputs.Kinds)
	switch {
	case f.stack != "":
		inputs.Stack, badStack = stack.Load(f.stack)
	case len(args) > 0:
		inputs.Stack, badStack = stack.Builtin()
	}
	selection, badSelection := f.selection.Selection(f.seed)
	if err := errors.Join(badScenario, badStack, badSelection); err != nil {
		return nil, cli.Exit(cli.BadInput, err)
	}
	if inputs.Scenario.Replay == nil && len(selection.Functions)+selection.Sample+selection.Parts+selection.FirstDay > 0 {
		return nil, cli.Exit(cli.BadInput, errors.New("--functions, --sample, --part and --days choose a part of a trace, so they need --trace"))
	}
	inputs.Trace = experiment.TraceSource{
		Selection: selection, ByName: f.stack != "", Whole: len(args) == 0,
		Open: func(selection trace.Selection) (*trace.Trace, error) {
			return tracecmd.Open(ctx, cmp.Or(f.trace, tracecmd.SyntheticPath), selection)
		},
	}
	plan, err := experiment.NewPlan(inputs)
	if err != nil && ctx.Err() != nil {
		return nil, experiment.ErrInterrupted
	}
	if err == nil {
		err = plan.Scenario.CheckWindow(f.seed)
	}
	return plan, cli.Exit(cli.BadInput, err)
}

func (f *experimentFlags) loadScenario(args []string, kinds []policy.Kind) (described *scenario.Scenario, err error) {
	if len(args) == 0 {
		described, err = scenario.ForTrace(filepath.Base(f.trace), tracePolicies(kinds))
	} else {
		described, err = scenario.Load(args[0])
	}
	if err != nil && len(args) > 0 {
		if f.trace == "" && strings.HasSuffix(strings.TrimSuffix(args[0], ".gz"), ".csv") {
			err = fmt.Errorf("%s is not a scenario; if it is a trace, give it with --trace", args[0])
		} else if isStack(args[0]) {
			err = fmt.Errorf("%s is a stack file, not a scenario; give it with --stack, beside a scenario such as sequential", args[0])
		}
	}
	if err != nil {
		return nil, err
	}
	if f.trace != "" {
		described.UseTrace()
	}
	if f.window > 0 {
		described.SetWindow(f.window)
	}
	if f.history != nil {
		err = described.SetHistory(*f.history)
	}
	return described, err
}

// isStack reads only a regular file, since a pipe cannot be read again.
func isStack(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	_, err := stack.Load(path)
	return err == nil
}

// record runs an experiment into a new folder, and prints what it measured even if it then failed.
func (f *experimentFlags) record(command *cobra.Command, plan *experiment.Plan, run func(*results.Folder) (results.Summary, error)) error {
	folder, err := results.Create(f.out, plan.Scenario.Name, time.Now())
	if err != nil {
		return cli.Exit(cli.BadInput, err)
	}
	summary, err := run(folder)
	err = errors.Join(err, printSummary(command.OutOrStdout(), summary, f.json))
	announceReport(command.ErrOrStderr(), folder)
	fmt.Fprintf(command.ErrOrStderr(), "Results are in %s\n", folder.Path())
	if err == nil && slices.ContainsFunc(summary.Checks, func(c results.Check) bool { return c.Outcome != results.Met }) {
		return cli.Exit(cli.ThresholdMissed, errors.New("a threshold was missed, or could not be checked"))
	}
	return err
}
