package monitor

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/thaw/thaw/agentd/loop"
	"github.com/thaw/thaw/agentd/shadow"
	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/plain"
)

// mostLosers are named in a summary.
const mostLosers = 5

// LogDryRun logs the comparison so far, if there is one.
func LogDryRun(log *slog.Logger, running Loop) {
	if compared := running.Status().DryRun; compared != nil {
		log.Info("dry run so far; the policy's figures are an estimate", "seconds", compared.Seconds, "requests", compared.Requests,
			"actual_cold_events", compared.Actual.ColdEvents, "actual_idle_gb_seconds", math.Round(compared.Actual.IdleGBSeconds),
			"policy_cold_events", compared.Policy.ColdEvents, "policy_idle_gb_seconds", math.Round(compared.Policy.IdleGBSeconds))
	}
}

// SummarizeDryRun says what the policy would have had, against what happened.
func SummarizeDryRun(w io.Writer, policy string, running Loop) {
	compared := running.Status().DryRun
	if compared == nil || compared.Seconds == 0 {
		fmt.Fprintf(w, "Dry run of %s: nothing was compared, since no function that it would manage had data.\n"+
			"Label functions %s=true or pass --all, and see the log for faults.\n", policy, loop.ManageLabel)
		return
	}
	functions := slices.DeleteFunc(running.Functions(false), func(f loop.FunctionStatus) bool { return f.DryRun == nil })
	length := time.Duration(compared.Seconds) * time.Second
	fmt.Fprintf(w, "Dry run of %s: %s over %s. Nothing was changed.\n\n", policy, plain.Plural(compared.Requests, "request"), durations.Format(length))

	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\tCold events\tIdle GiB-seconds\tReplica starts\t")
	row := func(name string, tally shadow.Tally) {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t\n", name, plain.Count(tally.ColdEvents), idle(tally), plain.Count(tally.ReplicaStarts))
	}
	row("What happened", compared.Actual)
	row("Policy, estimated", compared.Policy)
	_ = table.Flush() // It fails only if the reader has gone.

	fmt.Fprintf(w, "\nThe policy would have had %s, and %s.\n", coldChange(compared), idleChange(compared))
	listLosers(w, functions)
	fmt.Fprintln(w, "This is an estimate: the calls were real, and the policy's replicas were imagined.")
	if length < durations.Day {
		fmt.Fprintln(w, "It covers less than a day, which says little of daily traffic or of a policy that learns.")
	}
}

func idle(tally shadow.Tally) string {
	return plain.Grouped(strconv.FormatFloat(tally.IdleGBSeconds, 'f', 1, 64))
}

func extraCold(c *shadow.Comparison) int64 { return c.Policy.ColdEvents - c.Actual.ColdEvents }

func coldChange(c *shadow.Comparison) string {
	switch extra := extraCold(c); {
	case extra > 0:
		return plain.Plural(extra, "more cold event")
	case extra < 0:
		return plain.Plural(-extra, "fewer cold event")
	}
	return "as many cold events"
}

func idleChange(c *shadow.Comparison) string {
	actual, policy := c.Actual.IdleGBSeconds, c.Policy.IdleGBSeconds
	switch {
	case math.Abs(policy-actual) <= actual/200:
		return "as much idle memory"
	case actual == 0:
		return "idle memory where there was none"
	case policy > actual:
		return fmt.Sprintf("%.0f%% more idle memory", 100*(policy/actual-1))
	}
	return fmt.Sprintf("%.0f%% less idle memory", 100*(1-policy/actual))
}

// listLosers names the functions whose callers would notice, which a sum may hide.
func listLosers(w io.Writer, functions []loop.FunctionStatus) {
	losers := slices.DeleteFunc(functions, func(f loop.FunctionStatus) bool { return extraCold(f.DryRun) <= 0 })
	if len(losers) == 0 {
		return
	}
	slices.SortStableFunc(losers, func(a, b loop.FunctionStatus) int { return cmp.Compare(extraCold(b.DryRun), extraCold(a.DryRun)) })
	fmt.Fprintf(w, "%s would have been cold more often:\n", plain.Plural(len(losers), "function"))
	for _, f := range losers[:min(len(losers), mostLosers)] {
		fmt.Fprintf(w, "  %s: %s, and %s\n", plain.Printable(f.Name), coldChange(f.DryRun), idleChange(f.DryRun))
	}
	if len(losers) > mostLosers {
		fmt.Fprintf(w, "  and %d more\n", len(losers)-mostLosers)
	}
}
