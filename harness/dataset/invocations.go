package dataset

import (
	"bytes"
	"fmt"
	"math"

	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/table"
)

var latencyKeys = []string{"latency", "totallatency", "latencyseconds", "latencys"}

// invocations reads a live run's table, or the thesis's table 7.3 or 7.5. A column that it lacks is -1.
type invocations struct {
	*reader
	in                            *table.Reader
	name, latency, cpu, memory    int
	cpuLimit, memoryLimit, bytes  int
	failed, cold                  int
	coldTotal, aboveTotal, missed int

	names   map[string]*named
	tallies map[identity]*tally
	unnamed map[[3]float64][]byte
	// newcomer is the latest row's name, if no row before had it.
	newcomer string
}

// named is a function under whatever limits. The first and the latest are those that had a record.
type named struct {
	name          string
	first, latest *tally
}

// tally is a function under one pair of limits while it is read.
type tally struct {
	identity
	recorded bool
	index    int32
	cold     int64
}

func (r *reader) readInvocations(_ file, rows *table.Reader) {
	t := invocations{
		reader: r, in: rows,
		name: rows.Column("functionname", "function", "funcname"), latency: rows.Column(latencyKeys...),
		cpu: rows.Column("cpuusage"), memory: rows.Column("memoryusage"), bytes: rows.Column("memorybytes"),
		cpuLimit: rows.Column("cpulimitcores"), memoryLimit: rows.Column("memorylimitbytes"),
		failed: rows.Column("failed"), cold: rows.Column("cold"), coldTotal: rows.Column("numberofcoldstarts"),
		// The second is the thesis's spelling in table 7.3.
		aboveTotal: rows.Column("numberabovethreshold", "numberaboverthreshold"), missed: rows.Column("sloviolationrate"),
		names: map[string]*named{}, tallies: map[identity]*tally{}, unnamed: map[[3]float64][]byte{},
	}
	if t.name < 0 {
		r.note("A table names no functions, so its rows were grouped by the totals that each function repeats.")
	}
	if t.cold < 0 && t.coldTotal < 0 {
		r.note("A table has neither cold nor number_of_cold_starts, so its cold starts count as 0.")
	}
	for rows.Next() && rows.Whole() {
		t.readRow()
	}
	if table.IsTotal(t.newcomer) {
		rows.FailAsTotal(t.newcomer)
	}
	for _, f := range t.tallies {
		heir := f
		if first := t.names[f.name].first; !f.recorded && first != nil {
			heir = first
		}
		if f.recorded || t.cold >= 0 {
			r.cold[heir.identity] += f.cold
		}
	}
}

func (t *invocations) readRow() {
	latency, timed := amount(t.in, t.latency, longestLatency, "seconds")
	cpu, cpuKnown := share(t.in, t.cpu)
	memory, memoryKnown := share(t.in, t.memory)
	failed, limits, function := flag(t.in, t.failed), t.limits(), t.function()
	measured := cpuKnown && memoryKnown

	// A row with no sample has no limits either, and is put with the function's row before it.
	f := function.latest
	if f == nil || f.limits != limits && (measured || limits != openfaas.Limits{}) {
		f = t.tally(identity{function.name, limits})
	}
	if t.cold < 0 {
		f.cold = max(f.cold, t.in.Count(t.coldTotal, mostCount))
	} else if flag(t.in, t.cold) {
		f.cold++
	}

	switch {
	case !measured && (limits.MilliCPU == 0 || limits.MemoryBytes == 0) && !table.Missing(t.in.Cell(t.bytes)):
		t.leftOut[noLimit]++
	case !measured && failed:
		t.leftOut[failedNoUsage]++
	case !measured:
		t.leftOut[noUsage]++
	case !timed:
		t.leftOut[noLatency]++
	default:
		if !f.recorded {
			f.recorded, f.index = true, t.enrol(t.in, f.name, f.limits)
		}
		if function.latest = f; function.first == nil {
			function.first = f
		}
		t.records = append(t.records, Record{Latency: float32(latency), CPU: float32(cpu), Memory: float32(memory), Function: f.index, Failed: failed})
	}
}

func (t *invocations) limits() openfaas.Limits {
	cores, _ := amount(t.in, t.cpuLimit, openfaas.MaxCores, "cores")
	return openfaas.Limits{MilliCPU: int64(math.Round(cores * 1000)), MemoryBytes: t.in.Count(t.memoryLimit, mostBytes)}
}

func (t *invocations) function() *named {
	// The apostrophe is a guard against formulas.
	name := bytes.TrimSpace(bytes.TrimPrefix(t.in.Cell(t.name), []byte("'")))
	if t.name < 0 {
		name = t.nameByTotals()
	}
	t.newcomer = ""
	if function := t.names[string(name)]; function != nil {
		return function
	}
	spelt := t.spell(string(name))
	if t.names[spelt] == nil {
		t.names[spelt], t.newcomer = &named{name: spelt}, string(name)
	}
	return t.names[spelt]
}

// nameByTotals tells the functions of table 7.3 apart by all that it says of them.
func (t *invocations) nameByTotals() []byte {
	rate, _ := share(t.in, t.missed)
	totals := [3]float64{float64(t.in.Count(t.coldTotal, mostCount)), float64(t.in.Count(t.aboveTotal, mostCount)), rate}
	if t.unnamed[totals] == nil {
		t.unnamed[totals] = fmt.Appendf(nil, "unnamed-%.0f-%.0f-%.6g", totals[0], totals[1], totals[2])
	}
	return t.unnamed[totals]
}

func (t *invocations) tally(id identity) *tally {
	f := t.tallies[id]
	if f == nil {
		t.checkFunction(t.in, id.name, len(t.tallies))
		f = &tally{identity: id}
		t.tallies[id] = f
	}
	return f
}
