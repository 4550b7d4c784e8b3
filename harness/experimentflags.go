package harness

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/experiment"
	"github.com/thaw/thaw/harness/report"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/scenario"
	"github.com/thaw/thaw/harness/stack"
	"github.com/thaw/thaw/internal/cli"
)

// experimentFlags are those that eval and simulate share.
type experimentFlags struct {
	policies    []string
	stack, out  string
	quick, json bool
	seed        uint64
}

func (f *experimentFlags) register(command *cobra.Command) {
	builtins := scenario.Builtins()
	command.Long += "\n\nSCENARIO is a file, or one of: " + strings.Join(builtins, ", ") + "."
	command.Args = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("want one SCENARIO: a file, or one of %s", strings.Join(builtins, ", "))
		}
		return nil
	}
	command.ValidArgsFunction = cobra.FixedCompletions(builtins, cobra.ShellCompDirectiveDefault)
	set := command.Flags()
	set.StringArrayVar(&f.policies, "policy", nil, "a policy's `SPEC`, in place of the scenario's; repeat it, baseline first")
	set.StringVarP(&f.stack, "stack", "f", "", "take the functions from this stack `FILE`, not the built-in ten")
	set.BoolVar(&f.quick, "quick", false, "a smoke run: two runs, a tenth of the invocations")
	set.Uint64Var(&f.seed, "seed", 1, "the seed of the arrivals")
	set.StringVar(&f.out, "out", "", "a new or empty `DIR` for the results (default results/SCENARIO-DATE-TIME)")
	set.BoolVar(&f.json, "json", false, "print the summary as JSON, and nothing else, on standard output")
}

func (f *experimentFlags) plan(name string, kinds []policy.Kind) (*experiment.Plan, error) {
	described, badScenario := scenario.Load(name)
	functions, badStack := f.loadStack()
	if err := errors.Join(badScenario, badStack); err != nil {
		return nil, cli.Exit(cli.BadInput, err)
	}
	plan, err := experiment.NewPlan(experiment.Inputs{
		Scenario: described, Stack: functions, Policies: f.policies, Kinds: kinds, Quick: f.quick, Seed: f.seed,
	})
	return plan, cli.Exit(cli.BadInput, err)
}

func (f *experimentFlags) loadStack() (*stack.Stack, error) {
	if f.stack == "" {
		return stack.Builtin()
	}
	return stack.Load(f.stack)
}

// record runs an experiment into a new folder, and prints what it measured even if it then failed.
func (f *experimentFlags) record(command *cobra.Command, plan *experiment.Plan, run func(*results.Folder) (results.Summary, error)) error {
	folder, err := results.Create(f.out, plan.Scenario.Name, time.Now())
	if err != nil {
		return cli.Exit(cli.BadInput, err)
	}
	summary, err := run(folder)
	err = errors.Join(err, f.print(command, summary))
	fmt.Fprintf(command.ErrOrStderr(), "Results are in %s\n", folder.Path())
	if err == nil && slices.ContainsFunc(summary.Checks, func(c results.Check) bool { return c.Outcome != results.Met }) {
		return cli.Exit(cli.ThresholdMissed, errors.New("a threshold was missed, or could not be checked"))
	}
	return err
}

func (f *experimentFlags) print(command *cobra.Command, summary results.Summary) error {
	if !f.json {
		return report.Text(command.OutOrStdout(), summary)
	}
	text, err := summary.JSON()
	if err != nil {
		return err
	}
	_, err = command.OutOrStdout().Write(text)
	return err
}
