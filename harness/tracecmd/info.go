package tracecmd

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/history"
	"github.com/thaw/thaw/internal/plain"
)

const (
	busiestShown  = 5
	triggersShown = 8
	nameWidth     = 64
)

func infoCommand() *cobra.Command {
	var flags SelectionFlags
	var seed uint64
	var asJSON bool
	command := &cobra.Command{
		Use:   "info PATH",
		Short: "Describe a trace",
		Long:  "PATH is a file, a folder, or the word " + SyntheticPath + " for the built-in trace.",
		Example: `  thaw trace info synthetic
  thaw trace info week.csv.gz --functions 'api-*' --json
  thaw trace info azurefunctions-dataset2019 --sample 500 --days 1-7`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("want one PATH: a trace's file or folder, or " + SyntheticPath)
			}
			return nil
		},
		RunE: cli.Action(func(command *cobra.Command, args []string) error {
			selection, err := flags.Selection(seed)
			if err != nil {
				return err
			}
			opened, err := Open(command.Context(), args[0], selection)
			if err != nil {
				return err
			}
			defer opened.Close()
			d, err := describe(command.Context(), opened)
			if err != nil {
				return err
			}
			d.Simulate = simulateCommand(args[0], selection, opened.Length)
			if !asJSON {
				return d.page().writeTo(command.OutOrStdout())
			}
			encoder := json.NewEncoder(command.OutOrStdout())
			encoder.SetIndent("", "  ")
			return encoder.Encode(d)
		}),
	}
	flags.Register(command.Flags())
	command.Flags().Uint64Var(&seed, "seed", 1, "choose the sample by seed `N`")
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON, with every function")
	return command
}

func (d description) page() *page {
	var p page
	p.entry("Trace", d.Name)
	p.entry("Layout", d.Layout)
	p.entry("Credit", d.Credit)
	p.entry("Synthetic", map[bool]string{true: "yes: made up, not recorded", false: "no"}[d.Synthetic])
	start, busiestAt, step := "not dated", length(d.BusiestMinute.AtSeconds)+" into the trace", "none: each call has its own time"
	if d.Start != nil {
		start, busiestAt = history.Stamp(*d.Start), "at "+history.Stamp(d.Start.Add(time.Duration(d.BusiestMinute.AtSeconds)*time.Second))
	}
	if d.StepSeconds > 0 {
		step = length(d.StepSeconds)
	}
	if d.StepSeconds > time.Minute.Seconds() {
		busiestAt += ", as an average over its step"
	}
	p.entry("Start", start)
	p.entry("Span", length(d.SpanSeconds))
	p.entry("Step", step)
	p.entry("Functions", plain.Count(len(d.Functions)))
	p.entry("Requests", plain.Count(d.Requests))
	p.entry("Busiest minute", plain.Count(d.BusiestMinute.Requests)+" requests, "+busiestAt)
	spread := d.PerFunction
	p.entry("Per function", fmt.Sprintf("least %s, p25 %s, median %s, p75 %s, p99 %s, most %s requests",
		plain.Count(spread.Min), plain.Count(spread.P25), plain.Count(spread.P50), plain.Count(spread.P75), plain.Count(spread.P99), plain.Count(spread.Max)))
	if d.MedianDuration != nil {
		median := time.Duration(*d.MedianDuration * float64(time.Second)).Round(time.Microsecond)
		p.entry("Median duration", median.String()+", of the functions' means")
	}
	p.entry("Triggers", d.triggerList())
	p.entry("Known", fmt.Sprintf("durations for %s functions, start-up times for %s, memory for %s",
		plain.Count(d.Known.Durations), plain.Count(d.Known.Startups), plain.Count(d.Known.Memory)))

	busiest := slices.Clone(d.Functions)
	slices.SortStableFunc(busiest, func(a, b function) int { return cmp.Compare(b.Requests, a.Requests) })
	const row = "%15s  %6s  %s\n"
	fmt.Fprintf(&p, "\n"+row, "Requests", "Share", "Busiest functions")
	for _, f := range busiest[:min(busiestShown, len(busiest))] {
		share := fmt.Sprintf("%.1f%%", 100*float64(f.Requests)/float64(d.Requests))
		fmt.Fprintf(&p, row, plain.Count(f.Requests), share, plain.Shorten(plain.Printable(f.Name), nameWidth))
	}
	p.notes(d.Notes)
	p.command("To compare policies on it:", d.Simulate)
	return &p
}

func (d description) triggerList() string {
	triggers := slices.Sorted(maps.Keys(d.Triggers))
	slices.SortStableFunc(triggers, func(a, b string) int { return cmp.Compare(d.Triggers[b], d.Triggers[a]) })
	var parts []string
	rest := len(d.Functions)
	for _, trigger := range triggers[:min(triggersShown, len(triggers))] {
		parts, rest = append(parts, plain.Shorten(trigger, nameWidth)+" "+plain.Count(d.Triggers[trigger])), rest-d.Triggers[trigger]
	}
	if len(parts) > 0 && rest > 0 {
		parts = append(parts, "other or unknown "+plain.Count(rest))
	}
	return cmp.Or(strings.Join(parts, ", "), "unknown")
}

// length writes days apart, which durations.Format does only for whole ones.
func length(seconds float64) string {
	d := time.Duration(seconds) * time.Second
	if rest := d % durations.Day; d > durations.Day && rest > 0 {
		return fmt.Sprintf("%dd%s", d/durations.Day, durations.Format(rest))
	}
	return durations.Format(d)
}
