package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/thaw/thaw/agentd/model"
	"github.com/thaw/thaw/agentd/policy/qresources"
	"github.com/thaw/thaw/agentd/policy/thaw"
	"github.com/thaw/thaw/harness/dataset"
	"github.com/thaw/thaw/harness/experiment"
	"github.com/thaw/thaw/harness/pretrain"
	"github.com/thaw/thaw/harness/store"
	"github.com/thaw/thaw/harness/tracecmd"
	"github.com/thaw/thaw/harness/train"
	"github.com/thaw/thaw/internal/cli"
)

type trainFlags struct {
	policy, model, labels, database, out string
	traces, evaluations                  []string
	seed                                 uint64
	selection                            tracecmd.SelectionFlags
	json                                 bool
}

func trainCommand() *cobra.Command {
	var given trainFlags
	var keys strings.Builder
	columns := tabwriter.NewWriter(&keys, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "Keys of q-resources:")
	listKeys(columns, train.Keys)
	fmt.Fprintln(columns, "\nKeys of thaw:")
	listKeys(columns, pretrain.Keys)
	_ = columns.Flush()
	command := &cobra.Command{
		Use:   "train --trace PATH... --model FILE",
		Short: "Learn a model for the policy q-resources or thaw",
		Long: "q-resources learns the three Q-tables of Kosakov 2025, from a live run's folder or its invocations.csv,\n" +
			"or from Huawei 2025 request and cold-start tables. thaw fits its networks to any trace of calls.\n" +
			"Each has a model built in; run your own as NAME:model=FILE.\n\n" + strings.TrimSuffix(keys.String(), "\n"),
		Example: "  thaw eval parallel --policy openfaas-rps --out run && thaw train --trace run --model model.json\n" +
			"  thaw train --policy q-resources:alpha=0.1,iterations=100 --trace requests/ cold-starts/ --model model.json",
		RunE: cli.Action(func(command *cobra.Command, more []string) error {
			// A shell's pattern after --trace leaves all but its first match as arguments.
			if len(more) > 0 && given.evaluations != nil {
				return cli.Exit(cli.BadInput, fmt.Errorf("%s could be for --trace or for --evaluate; with both, give each path its own flag", more[0]))
			}
			given.traces = append(given.traces, more...)
			run := given.run
			if name, _, _ := strings.Cut(given.policy, ":"); name == thaw.Name {
				run = given.runForThaw
			}
			err := run(command.Context(), command.OutOrStdout(), command.ErrOrStderr())
			if err != nil && command.Context().Err() != nil {
				return experiment.ErrInterrupted
			}
			return err
		}),
	}
	set := command.Flags()
	set.StringVar(&given.policy, "policy", qresources.Name, "the `SPEC` to train")
	set.StringArrayVar(&given.traces, "trace", nil, "learn from the records at this `PATH`, a file or a folder; more may follow")
	set.StringArrayVar(&given.evaluations, "evaluate", nil, "evaluate on the records at this `PATH`; repeat it for more evaluations (default: the training's)")
	set.StringVar(&given.model, "model", "", "save the model in this `FILE`")
	set.StringVar(&given.labels, "labels", "", "save the preprocessed records, with their latency labels, in this new CSV `FILE`")
	set.StringVar(&given.database, "db", "", "also store the records and the training for 'thaw serve', at this postgres:// `URL` or in this SQLite file")
	set.StringVar(&given.out, "out", "", "a new or empty `DIR` for the report (default results/train-POLICY-DATE-TIME)")
	given.selection.Register(set)
	set.Uint64Var(&given.seed, "seed", 1, "the seed of all that is drawn")
	set.BoolVar(&given.json, "json", false, "print the report as JSON, and nothing else, on standard output")
	return command
}

func (f *trainFlags) run(ctx context.Context, stdout, stderr io.Writer) error {
	job, err := f.job(ctx)
	if err != nil {
		return cli.Exit(cli.BadInput, err)
	}
	var database *store.Store
	if f.database != "" {
		if database, err = openStore(ctx, f.database); err != nil {
			return err
		}
		defer database.Close()
	}
	result, err := train.Run(ctx, job)
	if err != nil {
		return err
	}
	if err := errors.Join(model.Write(f.model, result.Model), f.saveLabels(job.Training)); err != nil {
		return err
	}
	err = f.present(stdout, stderr, qresources.Name, result.Report)
	if err != nil || database == nil {
		return err
	}
	id, err := database.Save(ctx, job, result)
	if err == nil {
		fmt.Fprintf(stderr, "It is training %d in %s\n", id, database)
	}
	return err
}

func (f *trainFlags) job(ctx context.Context) (train.Job, error) {
	settings, err := train.ParseSettings(f.policy)
	job := train.Job{Settings: settings, Seed: f.seed}
	if err != nil {
		return job, err
	}
	if f.selection.Given() {
		return job, errors.New("--functions, --sample, --part, --days and --date-order are for --policy thaw")
	}
	if err := checkOutputs(f, qresources.Name, qresources.Decode); err != nil {
		return job, err
	}
	for _, paths := range slices.Concat([][]string{f.traces}, slices.Collect(slices.Chunk(f.evaluations, 1))) {
		records, err := dataset.Read(ctx, paths...)
		if err != nil {
			return job, err
		}
		job.Evaluations = append(job.Evaluations, records.Prepare(settings.SLO))
	}
	job.Training, job.Evaluations = job.Evaluations[0], job.Evaluations[1:]
	return job, nil
}
