package report

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/thaw/thaw/harness/train"
	"github.com/thaw/thaw/internal/plain"
)

// iterationRows is the thesis's count. A longer training is thinned to it.
const iterationRows = 50

// Training writes a training's report within 100 columns, with the rewards last.
func Training(w io.Writer, r train.Report) error {
	var page terminal
	page.title(fmt.Sprintf("Training of %s, seed %d", r.Policy, r.Seed))
	page.entries(records(r.Training))

	page.heading("Iterations")
	page.table(iterationTable(r.Training.Iterations))
	page.heading(fmt.Sprintf("The policy, from iteration %d, which did best", r.KeptIteration))
	page.table(choiceTable(r.Learned))

	for i, phase := range r.Evaluations {
		page.heading(fmt.Sprintf("Evaluation %d: the commonest state and action of each latency cluster", i+1))
		if r.OnTrainingRecords {
			page.paragraph("It is on the training's own records; give others with --evaluate.")
		} else {
			page.entries(records(phase))
		}
		page.table(clusterTable(phase.Clusters))
	}
	page.heading("Average reward of an iteration")
	page.table(rewardTable(r))
	page.paragraph("Rewards come from a model of how limits change use and latency. To see what the policy really does, run 'thaw eval' with it.")
	return page.writeTo(w)
}

func records(p train.Phase) []entry {
	list := []entry{{"Records", fmt.Sprintf("%s of %s, from %s",
		plain.Count(p.Records), plain.Plural(p.Functions, "function"), strings.Join(p.Sources, ", "))}}
	for _, note := range p.Notes {
		list = append(list, entry{"Note", note})
	}
	return list
}

func iterationTable(iterations []train.Iteration) table {
	return func(style) grid {
		g := grid{header: []string{"\nIteration", "Average\nreward", "Q sum\nlow", "Q sum\nmedium", "Q sum\nhigh", "Time\nms", "CPU\nms", "Memory\nMiB"}}
		shown := min(len(iterations), iterationRows)
		for row := range shown {
			it := iterations[(row+1)*len(iterations)/shown-1]
			g.rows = append(g.rows, []string{
				strconv.Itoa(it.Number), decimal(it.Reward, 3), decimal(it.QSums[0], 1), decimal(it.QSums[1], 1), decimal(it.QSums[2], 1),
				decimal(it.Seconds*milliseconds, 1), decimal(it.CPUSeconds*milliseconds, 1), decimal(float64(it.MemoryBytes)/(1<<20), 1),
			})
		}
		return g
	}
}

func choiceTable(choices []train.Choice) table {
	return func(style) grid {
		g := grid{names: 4, header: []string{"State", "Table", "Action", "At its bound"}}
		for _, c := range choices {
			if !c.Reached {
				c.Action = "none: never reached"
			}
			g.rows = append(g.rows, []string{c.State, c.Table, c.Action, c.Otherwise})
		}
		return g
	}
}

func clusterTable(clusters []train.Cluster) table {
	return func(write style) grid {
		g := grid{names: 3, header: []string{"\nLabel", "\nState", "\nAction", "Centre\nms", "\nRecords", "\nSteps", "In the\nstate", "With the\naction"}}
		for _, c := range clusters {
			row := []string{c.Label, c.State, c.Action, write(c.CentreSeconds*milliseconds, false)}
			for _, count := range []int64{c.Records, c.Steps, c.StateSteps, c.ActionSteps} {
				row = append(row, write(float64(count), true))
			}
			g.rows = append(g.rows, row)
		}
		return g
	}
}

func rewardTable(r train.Report) table {
	return func(style) grid {
		g := grid{names: 1, header: []string{"\nPhase", "Agent\npeak", "\nmean", "Random\npeak", "\nmean", "Unchanged\npeak", "\nmean"}}
		add := func(name string, p train.Phase) {
			row := []string{name}
			for _, rewards := range []train.Rewards{p.Reward, p.Random, p.Unchanged} {
				row = append(row, decimal(rewards.Peak, 3), decimal(rewards.Mean, 3))
			}
			g.rows = append(g.rows, row)
		}
		add("Training", r.Training)
		for i, phase := range r.Evaluations {
			add(fmt.Sprintf("Evaluation %d", i+1), phase)
		}
		return g
	}
}
