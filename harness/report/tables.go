package report

import (
	"slices"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/internal/plain"
)

// Cells that hold no figure.
const (
	unknownCell    = "unknown"
	noCell         = "–"
	baselineCell   = "baseline"
	incompleteCell = "incomplete"
	unlikeCell     = "not comparable"
)

const ratioHeader = "\nRatio"

// milliseconds is the scale of a latency.
const milliseconds = 1000

// column shows one measure, or its ratio to the baseline's.
type column struct {
	// header breaks at its newline in the terminal.
	header  string
	measure string
	// scale converts the measure to the header's unit. It is zero for a count.
	scale float64
	ratio bool
}

var (
	coldStarts  = column{header: "Cold\nstarts", measure: "cold_starts"}
	idleMemory  = column{header: "Idle\nGiB·s", measure: "idle_gb_seconds", scale: 1}
	firstCalls  = column{header: "First\ncalls", measure: "first_calls"}
	failed      = column{header: "\nFailed", measure: "failed"}
	unsent      = column{header: "\nUnsent", measure: "unsent"}
	waitSeconds = column{header: "Wait\nseconds", measure: "wait_seconds", scale: 1}
	p99         = column{header: "p99\nms", measure: "latency_seconds.p99", scale: milliseconds}

	// Any table with a count of cold starts begins with these.
	tradeColumns = []column{coldStarts, coldStarts.toBaseline(), idleMemory, idleMemory.toBaseline()}

	briefColumns   = slices.Concat(tradeColumns, []column{p99})
	costColumns    = slices.Concat(coldColumns, replicaColumns)
	requestColumns = slices.Concat(outcomeColumns, latencyColumns)

	coldColumns = slices.Concat(tradeColumns, []column{
		{header: "Cold\nevents", measure: "cold_events"},
		firstCalls,
	})
	replicaColumns = []column{
		{header: "Replica\nstarts", measure: "replica_starts"},
		{header: "Replica\nseconds", measure: "replica_seconds", scale: 1},
	}
	outcomeColumns = []column{
		{header: "\nRequests", measure: "requests"},
		failed,
		unsent,
		{header: "\nQueued", measure: "queued"},
		{header: "SLO\nmisses", measure: "slo_violations"},
		waitSeconds,
	}
	latencyColumns = []column{
		{header: "p50\nms", measure: "latency_seconds.p50", scale: milliseconds},
		{header: "p95\nms", measure: "latency_seconds.p95", scale: milliseconds},
		p99,
		{header: "Max\nms", measure: "latency_seconds.max", scale: milliseconds},
	}
)

func (c column) toBaseline() column {
	c.header, c.ratio = ratioHeader, true
	return c
}

// row is an arm's figures beside the baseline's.
type row struct {
	// own and base are nil for an arm that has none.
	own, base  *measure.Measures
	isBaseline bool
	// Each of these rules out a ratio.
	incomplete, baseIncomplete, unlike bool
}

// rows gives each arm's row for the measures that pick chooses.
func rows(arms []arm, pick func(*arm) *measure.Measures) []row {
	list := make([]row, len(arms))
	for i := range arms {
		a := &arms[i]
		if a.started() {
			list[i].own = pick(a)
		}
		list[i].base, list[i].isBaseline = list[0].own, i == 0
		list[i].incomplete, list[i].baseIncomplete, list[i].unlike = !a.Complete, !arms[0].Complete, a.Unlike != nil
	}
	return list
}

func totals(a *arm) *measure.Measures { return &a.Measures }

// style is how a format writes figures.
type style struct {
	figure func(value float64, isCount bool) string
	// forData is for a program to read: every row has its names, and every column one unit.
	forData bool
}

var inFull, inBrief, asData = style{figure: whole}, style{figure: abbreviated}, style{figure: exact, forData: true}

func (c column) cell(r row, write style) string {
	value, known := r.own.Value(c.measure)
	show := func(v float64) string {
		if c.scale == 0 {
			return write.figure(v, true)
		}
		if c.scale == milliseconds && v*c.scale >= firstAbbreviated && !write.forData {
			return write.figure(v, false) + " s"
		}
		return write.figure(v*c.scale, false)
	}
	switch {
	case r.own == nil:
		return noCell
	case !known:
		return unknownCell
	case !c.ratio:
		return show(value)
	}
	switch base, baseKnown := r.base.Value(c.measure); {
	case r.unlike:
		return unlikeCell
	case r.incomplete:
		return incompleteCell
	case r.isBaseline && !write.forData:
		return baselineCell
	case r.baseIncomplete || !baseKnown, write.forData && base == 0:
		return noCell
	case write.forData:
		return write.figure(value/base, false)
	case value == 0 || base == 0:
		return show(value) + " vs " + show(base)
	default:
		return ratio(value / base)
	}
}

// grid is a table's text. Its first columns hold names, and the rest figures.
type grid struct {
	header []string
	names  int
	rows   [][]string
	// file names it as CSV.
	file string
	// perPrice has, for each row, what its last cells would hold at a price of 1.
	perPrice [][]float64
}

// table makes a grid in a format's style.
type table func(style) grid

func (t table) savedAs(file string) table {
	return func(write style) grid {
		g := t(write)
		g.file = file
		return g
	}
}

// ditto is what stands under a name that has been given already.
func (write style) ditto(name string) string {
	if write.forData {
		return name
	}
	return ""
}

func newGrid(arms []arm, columns []column, names ...string) (grid, []column) {
	if len(arms) == 1 {
		columns = slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.ratio })
	}
	g := grid{header: names, names: len(names)}
	for _, c := range columns {
		g.header = append(g.header, c.header)
	}
	return g, columns
}

func (g *grid) add(r row, columns []column, write style, names ...string) {
	cells := slices.Grow(names, len(columns))
	for _, c := range columns {
		cells = append(cells, c.cell(r, write))
	}
	g.rows = append(g.rows, cells)
}

func policyTable(arms []arm, columns []column) table {
	return func(write style) grid {
		g, columns := newGrid(arms, columns, "\nPolicy")
		for i, r := range rows(arms, totals) {
			g.add(r, columns, write, arms[i].label())
		}
		return g
	}
}

func functionTable(arms []arm, functions []string, columns []column) table {
	return func(write style) grid {
		g, columns := newGrid(arms, columns, "\nFunction", "\nPolicy")
		for _, function := range functions {
			name := function
			for i, r := range rows(arms, func(a *arm) *measure.Measures { return a.functions[function] }) {
				if r.own != nil {
					g.add(r, columns, write, name, arms[i].label())
					name = write.ditto(name)
				}
			}
		}
		return g
	}
}

// ratioTable has a row for each measure, with the baseline's figure and each other arm's ratio to it.
func ratioTable(arms []arm) table {
	return func(write style) grid {
		g := grid{header: []string{"Measure"}, names: 1}
		for _, a := range arms {
			g.header = append(g.header, a.label())
		}
		list := rows(arms, totals)
		for _, c := range slices.Concat(costColumns, requestColumns) {
			if c.ratio {
				continue
			}
			cells := []string{plain.Printable(c.header), c.cell(list[0], write)}
			for i := 1; i < len(list); i++ {
				cell := c.toBaseline().cell(list[i], write)
				if interval := c.intervalOf(arms[i]); interval != noCell && !write.forData {
					cell += " (" + interval + ")"
				}
				cells = append(cells, cell)
			}
			g.rows = append(g.rows, cells)
		}
		return g
	}
}
