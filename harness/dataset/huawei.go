package dataset

import (
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/thaw/thaw/harness/trace/huawei"
	"github.com/thaw/thaw/internal/table"
)

var requestSeed = maphash.MakeSeed()

// requestKey stands for a function and a request's id.
func requestKey(function, request []byte) uint64 {
	return maphash.Comparable(requestSeed, [2]uint64{maphash.Bytes(requestSeed, function), maphash.Bytes(requestSeed, request)})
}

// coldStarts are a region's, as the sorted keys of the requests that caused them.
type coldStarts struct {
	keys    []uint64
	claimed []bool
}

// claim counts a request's cold starts, the first time that it is asked.
func (c *coldStarts) claim(key uint64) (starts int64) {
	i, _ := slices.BinarySearch(c.keys, key)
	for ; i < len(c.keys) && c.keys[i] == key && !c.claimed[i]; i++ {
		c.claimed[i] = true
		starts++
	}
	return starts
}

func (r *reader) checkStartsHaveRequests() error {
	starts := slices.IndexFunc(r.files, func(f file) bool { return f.layout == startsLayout })
	if starts < 0 || slices.ContainsFunc(r.files, func(f file) bool { return f.layout == requestsLayout }) {
		return nil
	}
	return fmt.Errorf("%s holds Huawei 2025 cold starts, which have no latency, CPU or memory use: give the region's request tables with it", r.files[starts].path)
}

func (r *reader) loadStarts() error {
	files := slices.DeleteFunc(slices.Clone(r.files), func(f file) bool { return f.layout != startsLayout })
	sizes := map[string]int{}
	for _, f := range files {
		sizes[f.region] += f.rows
	}
	for region, size := range sizes {
		r.starts[region] = &coldStarts{keys: make([]uint64, 0, size)}
	}
	for _, f := range files {
		if err := r.scan(f, r.readStarts); err != nil {
			return err
		}
	}
	for _, starts := range r.starts {
		slices.Sort(starts.keys)
		starts.claimed = make([]bool, len(starts.keys))
	}
	return nil
}

func (r *reader) readStarts(f file, rows *table.Reader) {
	starts, name, request := r.starts[f.region], huawei.Namer(rows), rows.Column("requestid")
	for rows.Next() && rows.Whole() {
		if id := rows.Cell(request); !table.Missing(id) {
			starts.keys = append(starts.keys, requestKey(name(), id))
		}
	}
}

// startsOf takes a table whose path names no region to be of any.
func (r *reader) startsOf(region string) []*coldStarts {
	var all []*coldStarts
	for of, starts := range r.starts {
		if of == region || of == "" || region == "" {
			all = append(all, starts)
		}
	}
	return all
}

func (r *reader) noteUnclaimedStarts() {
	for _, starts := range r.starts {
		if !slices.Contains(starts.claimed, true) {
			r.note("No row in a region's cold-start tables belongs to the requests that were read: are they of the same region and day?")
		}
	}
}

func (r *reader) readRequests(f file, rows *table.Reader) {
	name, request, latencyColumn := huawei.Namer(rows), rows.Column("requestid"), rows.Column("totalcostfrontend")
	cpuColumn, memoryColumn := rows.Column("cpuusage"), rows.Column("memoryusage")
	if r.pooled[f.region] == nil {
		r.pooled[f.region] = map[string]*tally{}
	}
	starts, functions := r.startsOf(f.region), r.pooled[f.region]
	r.note("%s.", huawei.Credit)
	if starts == nil || request < 0 {
		r.note("Huawei requests came without their region's cold-start table, or without the requestID that joins them to it, so their cold starts count as 0.")
	}
	for rows.Next() && rows.Whole() {
		called := name()
		function := functions[string(called)]
		if function == nil {
			r.checkFunction(rows, string(called), len(functions))
			limits, _ := huawei.Limits(string(called))
			function = &tally{identity: identity{r.spell(strings.TrimPrefix(f.region+"/"+string(called), "/")), limits}}
			functions[string(called)] = function
		}
		for _, caused := range starts {
			if cold := caused.claim(requestKey(called, rows.Cell(request))); cold > 0 {
				r.cold[function.identity] += cold
			}
		}
		latency, timed := amount(rows, latencyColumn, longestLatency, "seconds")
		cores, cpuKnown := amount(rows, cpuColumn, mostBytes, "cores")
		megabytes, memoryKnown := amount(rows, memoryColumn, mostBytes, "megabytes")
		switch limits := function.limits; {
		case limits.MilliCPU == 0 || limits.MemoryBytes == 0:
			r.leftOut[noLimit]++
		case !cpuKnown || !memoryKnown:
			r.leftOut[noUsage]++
		case !timed:
			r.leftOut[noLatency]++
		default:
			if !function.recorded {
				function.recorded, function.index = true, r.enrol(rows, function.name, limits)
			}
			r.records = append(r.records, Record{
				Latency: float32(latency), Function: function.index,
				CPU:    float32(min(1, cores*1000/float64(limits.MilliCPU))),
				Memory: float32(min(1, megabytes*(1<<20)/float64(limits.MemoryBytes))),
			})
		}
	}
}
