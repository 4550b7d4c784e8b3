package train

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/qresources"
	"github.com/thaw/thaw/internal/qlearn"
)

const (
	mostIterations, mostEpisodes, mostSteps = 10_000, 100_000_000, 1000
	// mostWork bounds the steps of a phase, at some minutes' worth.
	mostWork = 10_000_000_000
)

// Keys are what a training's SPEC may set.
var Keys = slices.Concat([]policy.Key{
	{Name: "alpha", Default: "0.7", Help: "the learning rate"},
	{Name: "gamma", Default: "0.95", Help: "the discount"},
	{Name: "epsilon", Default: "1", Help: "the chance of a random action at first"},
	{Name: "decay", Default: "0.0005", Help: "the rate at which that chance falls, for each episode"},
	{Name: "min-epsilon", Default: "0.05", Help: "the chance that it falls to"},
	{Name: "iterations", Default: "50", Help: "iterations of training"},
	{Name: "episodes", Default: "10000", Help: "episodes in each"},
	{Name: "eval-iterations", Default: "50", Help: "iterations of evaluation"},
	{Name: "eval-episodes", Default: "500", Help: "episodes in each"},
	{Name: "steps", Default: "10", Help: "actions in an episode"},
	{Name: "step", Default: "2", Help: "the factor by which an action changes a limit"},
	{Name: "slo", Default: "300ms", Help: "the longest latency that meets the SLO"},
}, qresources.BoundKeys)

// Settings are those of a training.
type Settings struct {
	// Spec is as typed.
	Spec string
	SLO  time.Duration
	// Iterations is how many the training has.
	Iterations int

	episodes, evalIterations, evalEpisodes, steps int
	rates                                         qlearn.Rates
	epsilon, minEpsilon, decay                    float64
	moves                                         qresources.Moves
}

// ParseSettings reads a SPEC such as "q-resources:alpha=0.5,iterations=10".
func ParseSettings(spec string) (Settings, error) {
	if name, _, _ := strings.Cut(spec, ":"); name == "q-replicas" {
		return Settings{}, fmt.Errorf("%s learns as it runs: give 'thaw simulate', 'thaw eval' or agentd --policy %[1]s:model=FILE", name)
	}
	settings := Settings{Spec: spec}
	kind := policy.Kind{Name: qresources.Name, Keys: Keys, New: func(options *policy.Options) policy.Policy {
		settings.read(options)
		return nil
	}}
	_, err := policy.ParseSpec(spec, []policy.Kind{kind})
	return settings, err
}

func (s *Settings) read(options *policy.Options) {
	s.SLO, s.steps = options.Duration("slo"), options.Count("steps", mostSteps)
	s.Iterations, s.episodes = options.Count("iterations", mostIterations), options.Count("episodes", mostEpisodes)
	s.evalIterations, s.evalEpisodes = options.Count("eval-iterations", mostIterations), options.Count("eval-episodes", mostEpisodes)
	s.rates = qlearn.Rates{Alpha: options.Share("alpha"), Gamma: options.Share("gamma")}
	s.epsilon, s.minEpsilon, s.decay = options.Share("epsilon"), options.Share("min-epsilon"), options.Share("decay")
	s.minEpsilon = min(s.minEpsilon, s.epsilon)
	s.moves = qresources.ReadMoves(options, options.Number("step"))
	options.Require("step", s.moves.Step >= qresources.LeastStep && s.moves.Step <= qresources.MostStep,
		fmt.Sprintf("a factor from %v to %v", qresources.LeastStep, qresources.MostStep))
	for _, episodes := range []int{s.Iterations * s.episodes, s.evalIterations * s.evalEpisodes} {
		if episodes*s.steps > mostWork {
			options.Fail(fmt.Errorf("iterations × episodes × steps is %d, more than the limit of %d", episodes*s.steps, mostWork))
		}
	}
}
