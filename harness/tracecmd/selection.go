package tracecmd

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/thaw/thaw/harness/trace"
	"github.com/thaw/thaw/internal/cli"
)

// DateOrders are what --date-order takes.
var DateOrders = []string{"dmy", "mdy"}

// SelectionFlags choose a part of a trace.
type SelectionFlags struct {
	functions  []string
	sample     uint
	days, part string
	dateOrder  string
}

// Register adds --functions, --sample, --part, --days and --date-order.
func (f *SelectionFlags) Register(set *pflag.FlagSet) {
	set.StringSliceVar(&f.functions, "functions", nil, "read only the trace's functions with these `NAMES`, in which * stands for any text")
	set.UintVar(&f.sample, "sample", 0, "read only `N` of the trace's functions, chosen by the seed")
	set.StringVar(&f.part, "part", "", "read only this `PART` of the trace's functions, such as 2/2; a function's part follows from its name")
	set.StringVar(&f.days, "days", "", "read only this `RANGE` of the trace's days, such as 3 or 1-7")
	set.StringVar(&f.dateOrder, "date-order", "", "read the trace's dates such as 12/1/2026 in this `ORDER`: dmy or mdy")
}

// Given reports whether any of the flags was.
func (f *SelectionFlags) Given() bool {
	return len(f.functions) > 0 || f.sample > 0 || f.days+f.part+f.dateOrder != ""
}

// Selection is what the flags choose. The seed picks the sample.
func (f *SelectionFlags) Selection(seed uint64) (trace.Selection, error) {
	selection := trace.Selection{Functions: f.functions, Sample: int(f.sample), Seed: seed, DateOrder: f.dateOrder}
	if f.part != "" {
		part, parts, _ := strings.Cut(f.part, "/")
		selection.Part, _ = strconv.Atoi(part)
		selection.Parts, _ = strconv.Atoi(parts)
		if selection.Part < 1 || selection.Parts < selection.Part {
			return selection, cli.Exit(cli.BadInput, fmt.Errorf("--part is %q: want one of so many parts, counted from 1, such as 2/2", f.part))
		}
	}
	if f.days == "" {
		return selection, nil
	}
	first, last, isRange := strings.Cut(f.days, "-")
	if !isRange {
		last = first
	}
	var badFirst, badLast error
	selection.FirstDay, badFirst = strconv.Atoi(first)
	selection.LastDay, badLast = strconv.Atoi(last)
	if badFirst != nil || badLast != nil || selection.FirstDay < 1 || selection.LastDay < selection.FirstDay {
		return selection, cli.Exit(cli.BadInput, fmt.Errorf("--days is %q: want a day or a range, counted from 1, such as 3 or 1-7", f.days))
	}
	return selection, nil
}

// SyntheticPath names the built-in trace. A file of that name is ./synthetic.
const SyntheticPath = "synthetic"

// Open blames the input for any failure but an interruption.
func Open(ctx context.Context, path string, selection trace.Selection) (*trace.Trace, error) {
	if path == SyntheticPath {
		opened, err := trace.Synthetic(selection)
		return opened, cli.Exit(cli.BadInput, err)
	}
	opened, err := trace.Open(ctx, path, selection)
	if ctx.Err() != nil {
		return opened, err
	}
	return opened, cli.Exit(cli.BadInput, err)
}
