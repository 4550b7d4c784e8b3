package qreplicas

import (
	"math"

	"github.com/thaw/thaw/internal/qlearn"
)

const (
	cpuBins    = 5
	binPercent = 100 / cpuBins
)

// state is the paper's x$y. Its CPU is the top of a bin, in percent.
type state struct {
	replicas, cpu int
}

func stateOf(replicas int, cpu float64) state {
	return state{replicas, binPercent * max(1, int(math.Ceil(cpu*cpuBins)))}
}

// table is one function's Q-values. The paper's action is a change of count, of which a state allows only
// those that end within 1 to M. So an action here is the count that it ends at, less one.
type table struct {
	most   int
	values []float64
	// steps counts the choices made, in this run and earlier ones.
	steps uint64
}

func newTable(most int) *table {
	return &table{most: most, values: make([]float64, most*cpuBins*most)}
}

func (t *table) row(s state) qlearn.Row {
	first := ((s.replicas-1)*cpuBins + s.cpu/binPercent - 1) * t.most
	return t.values[first : first+t.most]
}
