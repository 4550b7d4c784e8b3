package thaw

import (
	"github.com/thaw/thaw/agentd/policy/thaw/arrivals"
	"github.com/thaw/thaw/internal/mlp"
)

// predictor asks the networks about one history, and remembers their answers until the next call.
type predictor struct {
	model   *Model
	history *arrivals.History
	inputs  []float32

	minutes [16]struct {
		at     arrivals.Minute
		chance float64
	}
	// more is zero until it has been asked for.
	more float64
}

func newPredictor(model *Model, history *arrivals.History) predictor {
	return predictor{model: model, history: history, inputs: make([]float32, 0, mlp.Widest)}
}

func (p *predictor) forget() {
	clear(p.minutes[:])
	p.more = 0
}

// chance is that of a call in a minute after the latest call, if none comes before it.
func (p *predictor) chance(at arrivals.Minute) float64 {
	known := &p.minutes[int(at)%len(p.minutes)]
	if known.at != at {
		known.at, known.chance = at, mlp.Chance(p.model.Minute.Odds(p.history.Inputs(at, p.inputs)))
	}
	return known.chance
}

// chanceIn is that of a call in the last so many seconds of a minute, given what the rest of it had.
func (p *predictor) chanceIn(at arrivals.Minute, seconds float64) float64 {
	share, called := seconds/float64(minute), p.history.Within.Seconds
	var likely, unlikely float64
	switch {
	case at > p.history.Recent[0]:
		chance := p.chance(at)
		likely, unlikely = chance*share, 1-chance
	case called >= arrivals.MostSeconds:
		return 1
	default:
		if p.more == 0 {
			p.more = mlp.Chance(p.model.More.Odds(p.history.MoreInputs(p.inputs)))
		}
		// Of calls spread evenly over a minute, any one of these and the next might be the one still to come.
		likely, unlikely = p.more*share*float64(called+1), 1-p.more
	}
	return likely / (float64(likely) + unlikely)
}
