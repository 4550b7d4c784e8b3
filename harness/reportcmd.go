package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/thaw/thaw/harness/experiment"
	"github.com/thaw/thaw/harness/report"
	"github.com/thaw/thaw/harness/report/digest"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/cli"
)

type reportFlags struct {
	out   string
	json  bool
	price float64
}

func reportCommand() *cobra.Command {
	var given reportFlags
	command := &cobra.Command{
		Use:   "report DIR...",
		Short: "Rebuild a run's reports, or compare several runs",
		Long: "Given one run or training, it writes report.html, report.md, tables/ and charts/ again from what that stored.\n" +
			"Given several runs, it joins their policies in one comparison in a new folder; the first policy is the baseline.\n" +
			"A run that is not comparable with the first gets no ratios. No summary or record is ever changed.",
		Example: "  thaw report results/sequential-20260101-120000 --price 0.005\n" +
			"  thaw report with-platform with-thaw --out comparison",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("want the DIR of a run or a training, or those of several runs")
			}
			return nil
		},
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: cli.Action(func(command *cobra.Command, dirs []string) error {
			ctx := command.Context()
			err := given.run(ctx, dirs, command.OutOrStdout(), command.ErrOrStderr())
			if err != nil && ctx.Err() != nil {
				return experiment.ErrInterrupted
			}
			return err
		}),
	}
	set := command.Flags()
	set.StringVar(&given.out, "out", "", "a new or empty `DIR` for the reports (default the run's own, or results/comparison-DATE-TIME)")
	set.BoolVar(&given.json, "json", false, "print the summary as JSON, and nothing else, on standard output")
	registerPrice(set, &given.price)
	return command
}

func registerPrice(set *pflag.FlagSet, price *float64) {
	set.Func("price", "turn idle memory into money, at this `AMOUNT` for a GiB for an hour", func(text string) (err error) {
		if *price, err = strconv.ParseFloat(text, 64); err != nil || !(*price >= 1e-9 && *price <= 1e9) {
			return errors.New("want a number above 0 with no currency, such as 0.005")
		}
		return nil
	})
}

func (f *reportFlags) run(ctx context.Context, dirs []string, stdout, stderr io.Writer) error {
	for _, dir := range dirs {
		if info, err := os.Stat(dir); err == nil && !info.IsDir() {
			return cli.Exit(cli.BadInput, fmt.Errorf("%s is a file, not a directory; give the run's folder that holds it", dir))
		}
	}
	if training, err := results.ReadTraining(dirs[0]); len(dirs) == 1 && !errors.Is(err, fs.ErrNotExist) {
		if err != nil {
			return cli.Exit(cli.BadInput, err)
		}
		return f.rebuildTraining(dirs[0], training, stdout, stderr)
	}
	runs, err := readRuns(dirs)
	if err != nil {
		return cli.Exit(cli.BadInput, err)
	}
	summary, inPlace := runs[0].Summary, len(runs) == 1 && f.out == ""
	if !inPlace {
		summary = results.Join(runs)
	}
	summary.Price = cmp.Or(f.price, summary.Price)
	details, err := digest.Read(ctx, summary, dirs...)
	if err != nil {
		return cli.Exit(cli.BadInput, err)
	}
	folder := results.Open(dirs[0])
	if !inPlace {
		if folder, err = results.Create(f.out, "comparison", time.Now()); err != nil {
			return cli.Exit(cli.BadInput, err)
		}
		err = folder.WriteSummary(summary)
	}
	if err := errors.Join(err, report.Publish(folder, summary, details)); err != nil {
		return fmt.Errorf("%w; --out names another folder", err)
	}
	defer announceReport(stderr, folder)
	return printSummary(stdout, summary, f.json)
}

func readRuns(dirs []string) ([]results.Run, error) {
	var runs []results.Run
	for _, dir := range dirs {
		if _, err := results.ReadTraining(dir); err == nil {
			return nil, fmt.Errorf("%s is a training, which cannot be compared; report on it alone", dir)
		}
		run, err := results.ReadRun(dir)
		if err != nil {
			return nil, err
		}
		if len(run.Runs) > 0 {
			var names []string
			for _, source := range run.Runs {
				names = append(names, strconv.Quote(source.Name))
			}
			return nil, fmt.Errorf("%s holds only a report, and no records; give the folders that it was made from: %s", dir, strings.Join(names, ", "))
		}
		if len(run.Arms) == 0 && len(dirs) > 1 {
			return nil, fmt.Errorf("%s has nothing to compare: the run stopped before it measured anything", dir)
		}
		if slices.ContainsFunc(runs, func(other results.Run) bool { return sameFolder(dir, other.Dir) }) {
			return nil, fmt.Errorf("%s is given twice", dir)
		}
		runs = append(runs, run)
	}
	return runs, nil
}

func sameFolder(first, second string) bool {
	a, badFirst := os.Stat(first)
	b, badSecond := os.Stat(second)
	return badFirst == nil && badSecond == nil && os.SameFile(a, b)
}

func (f *reportFlags) rebuildTraining(dir string, stored results.Training, stdout, stderr io.Writer) error {
	training, err := report.NewTraining(stored)
	if err != nil {
		return cli.Exit(cli.BadInput, fmt.Errorf("%s: %w", dir, err))
	}
	if f.price > 0 {
		return cli.Exit(cli.BadInput, fmt.Errorf("%s is a training, which has no idle memory for --price", dir))
	}
	folder := results.Open(dir)
	if f.out != "" {
		if err = results.Reserve(f.out); err == nil {
			folder, err = results.CreateTraining(f.out, stored, time.Now())
		}
		if err != nil {
			return cli.Exit(cli.BadInput, err)
		}
	}
	if err := training.Publish(folder); err != nil {
		return err
	}
	defer announceReport(stderr, folder)
	return printTraining(stdout, stored, training, f.json)
}

func announceReport(stderr io.Writer, folder *results.Folder) {
	fmt.Fprintf(stderr, "The report is %s\n", filepath.Join(folder.Path(), report.PageFile))
}

func printSummary(stdout io.Writer, summary results.Summary, asJSON bool) error {
	if asJSON {
		return summary.WriteJSON(stdout)
	}
	return report.Text(stdout, summary)
}

func printTraining(stdout io.Writer, stored results.Training, training report.Training, asJSON bool) error {
	if !asJSON {
		return training.Text(stdout)
	}
	encoder := json.NewEncoder(stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(stored.Report)
}
