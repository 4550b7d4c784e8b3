package train

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/thaw/thaw/agentd/policy/qresources"
	"github.com/thaw/thaw/harness/dataset"
)

// episodesBetweenLooks bounds the work between looks at the context.
const episodesBetweenLooks = 1 << 12

// actor takes one action in an episode, and says which.
type actor func(*episode) qresources.Action

// player plays episodes, taking the records in a scattered order that has each once before any twice.
type player struct {
	*environment
	steps        int
	next, stride int
	played       int

	states  [qresources.Levels][qresources.States]int64
	actions [qresources.Levels][qresources.Actions]int64
}

// newPlayer's order depends only on the seed, so that actors are compared on the same records.
func newPlayer(e *environment, steps int, seed uint64) *player {
	records := len(e.Records)
	// A stride near the golden section spreads any run of episodes evenly over the records.
	stride := records * 618 / 1000
	for commonDivisor(stride, records) > 1 {
		stride++
	}
	return &player{environment: e, steps: steps, stride: stride, next: rand.New(rand.NewPCG(seed, orderStream)).IntN(records)}
}

func commonDivisor(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// play returns the average reward of a step.
func (p *player) play(ctx context.Context, episodes int, act actor) (float64, error) {
	total := 0.0
	var current episode
	for range episodes {
		if p.played%episodesBetweenLooks == 0 && ctx.Err() != nil {
			return 0, context.Cause(ctx)
		}
		current = p.begin(p.next)
		for range p.steps {
			p.states[current.label][current.state]++
			p.actions[current.label][act(&current)]++
			total += current.reward
		}
		p.next, p.played = (p.next+p.stride)%len(p.Records), p.played+1
	}
	return total / float64(episodes*p.steps), nil
}

func (p *player) rewards(ctx context.Context, iterations, episodes int, act actor) (rewards Rewards, err error) {
	for range iterations {
		average, err := p.play(ctx, episodes, act)
		if err != nil {
			return Rewards{}, err
		}
		rewards.add(average, iterations)
	}
	return rewards, nil
}

func (r *Rewards) add(average float64, iterations int) {
	r.Peak, r.Mean = max(r.Peak, average), r.Mean+average/float64(iterations)
}

// clusters describe the steps played so far, for each label that has a record.
func (p *player) clusters() []Cluster {
	var records [qresources.Levels]int64
	for _, record := range p.Records {
		records[p.Label(record)]++
	}
	var clusters []Cluster
	for label, count := range records {
		if count == 0 {
			continue
		}
		cluster := Cluster{Label: dataset.Label(label).String(), CentreSeconds: p.Centres[len(clusters)], Records: count}
		states, actions := p.states[label][:], p.actions[label][:]
		for _, steps := range states {
			cluster.Steps += steps
		}
		if cluster.Steps > 0 {
			cluster.StateSteps, cluster.ActionSteps = slices.Max(states), slices.Max(actions)
			cluster.State = qresources.State(slices.Index(states, cluster.StateSteps)).String()
			cluster.Action = qresources.Action(slices.Index(actions, cluster.ActionSteps)).String()
		}
		clusters = append(clusters, cluster)
	}
	return clusters
}
