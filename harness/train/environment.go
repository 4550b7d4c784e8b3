package train

import (
	"cmp"
	"slices"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/qresources"
	"github.com/thaw/thaw/harness/dataset"
	"github.com/thaw/thaw/internal/qlearn"
)

// assumedLimits stand in where a source gives only use relative to the limit. They decide how many steps fit the bounds.
var assumedLimits = policy.Limits{MilliCPU: 500, MemoryBytes: policy.DefaultMemory}

// saturated is the use of a CPU limit from which a request is taken to have been held back by it.
const saturated = 0.95

// reward is the thesis's r_low, r_med or r_high, by the record's latency label.
func reward(label dataset.Label, cpu, memory, adherence float64) float64 {
	weight := [...]struct{ use, adherence float64 }{{0.30, 0.40}, {0.35, 0.30}, {0.40, 0.20}}[label]
	// The conversions keep products from being fused into the sum, which only some processors would do.
	return float64(weight.use*(cpu+memory)) + float64(weight.adherence*adherence)
}

// environment says what would have become of a record under other limits.
type environment struct {
	*dataset.Table
	// ladders has each function's.
	ladders []ladders
}

// ladders are the limits that actions can give a function, lowest first.
type ladders struct {
	cpu, memory []rung
	// recorded is where the records were made.
	recorded position
}

type position struct{ cpu, memory int }

type rung struct {
	// use is the factor by which use relative to the limit differs from that recorded.
	use float64
	// adherence is the share of the function's records that would meet the SLO. Only CPU has a bearing on it.
	adherence float64
	allowed   qlearn.Actions
}

func newEnvironment(table *dataset.Table, moves qresources.Moves) *environment {
	peaks := make([]float32, len(table.Functions))
	for _, record := range table.Records {
		peaks[record.Function] = max(peaks[record.Function], record.Memory)
	}
	e := &environment{Table: table, ladders: make([]ladders, len(table.Functions))}
	for i, function := range table.Functions {
		limits := policy.Limits{
			MilliCPU:    cmp.Or(function.Limits.MilliCPU, assumedLimits.MilliCPU),
			MemoryBytes: cmp.Or(function.Limits.MemoryBytes, assumedLimits.MemoryBytes),
		}
		floor := policy.Limits{MemoryBytes: policy.MemoryFloor(int64(float64(peaks[i]) * float64(limits.MemoryBytes)))}
		l := &e.ladders[i]
		l.cpu, l.recorded.cpu = ladder(moves, limits, floor, qresources.DecreaseCPU, qresources.IncreaseCPU)
		l.memory, l.recorded.memory = ladder(moves, limits, floor, qresources.DecreaseMemory, qresources.IncreaseMemory)
	}
	e.measureAdherence()
	return e
}

// ladder follows a pair of actions as far as they go either way, and says which rung it began on.
func ladder(moves qresources.Moves, from, floor policy.Limits, down, up qresources.Action) (rungs []rung, start int) {
	follow := func(action qresources.Action) {
		for at, ok := moves.Apply(action, from, floor); ok; at, ok = moves.Apply(action, at, floor) {
			// One of the two ratios is 1.
			rungs = append(rungs, rung{use: float64(from.MilliCPU) / float64(at.MilliCPU) * (float64(from.MemoryBytes) / float64(at.MemoryBytes))})
		}
	}
	follow(down)
	slices.Reverse(rungs)
	start, rungs = len(rungs), append(rungs, rung{use: 1})
	follow(up)
	for i := range rungs {
		rungs[i].allowed = 1<<qresources.MaintainCPU | 1<<qresources.MaintainMemory
		if i > 0 {
			rungs[i].allowed |= 1 << down
			rungs[i-1].allowed |= 1 << up
		}
	}
	return rungs, start
}

func (e *environment) measureAdherence() {
	for _, record := range e.Records {
		rungs := e.ladders[record.Function].cpu
		for i := range rungs {
			if e.MeetsSLO(stretched(record, rungs[i].use)) {
				rungs[i].adherence++
			}
		}
	}
	for function, l := range e.ladders {
		for i := range l.cpu {
			l.cpu[i].adherence /= float64(max(e.Totals[function].Invocations, 1))
		}
	}
}

// stretched slows a request by as much as its CPU use would pass the limit. One that the limit held back speeds up with it.
func stretched(record dataset.Record, use float64) dataset.Record {
	factor := max(1, float64(record.CPU)*use)
	if record.CPU >= saturated && use < 1 {
		factor = use
	}
	record.Latency *= float32(factor)
	return record
}

// episode is one record, under the limits that the actions so far have given its function.
type episode struct {
	ladders *ladders
	record  dataset.Record
	label   dataset.Label
	at      position

	state   qresources.State
	allowed qlearn.Actions
	// reward is that of the last action.
	reward float64
}

func (e *environment) begin(index int) episode {
	record := e.Records[index]
	l := &e.ladders[record.Function]
	begun := episode{ladders: l, record: record, label: e.Label(record), at: l.recorded}
	begun.observe()
	return begun
}

func (p *episode) act(action qresources.Action) {
	if !p.allowed.Has(int(action)) {
		return
	}
	switch action {
	case qresources.IncreaseCPU:
		p.at.cpu++
	case qresources.DecreaseCPU:
		p.at.cpu--
	case qresources.IncreaseMemory:
		p.at.memory++
	case qresources.DecreaseMemory:
		p.at.memory--
	default:
		return
	}
	p.observe()
}

func (p *episode) observe() {
	cpuRung, memoryRung := &p.ladders.cpu[p.at.cpu], &p.ladders.memory[p.at.memory]
	cpu, memory := min(1, float64(p.record.CPU)*cpuRung.use), min(1, float64(p.record.Memory)*memoryRung.use)
	p.state, p.allowed = qresources.StateOf(cpu, memory), cpuRung.allowed|memoryRung.allowed
	p.reward = reward(p.label, cpu, memory, cpuRung.adherence)
}
