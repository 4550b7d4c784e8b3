package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/thaw/thaw/harness/train"
	"github.com/thaw/thaw/internal/plain"
)

// A longer training is thinned to the thesis's count in the terminal, and to mostIterations elsewhere.
const iterationRows, mostIterations = 50, 1000

const rewardsTitle = "Average reward of an iteration"

const modelledRewards = "Rewards come from a model of how limits change use and latency. To see what the policy really does, run 'thaw eval' with it."

// resourcesTraining is one of q-resources.
type resourcesTraining struct{ train.Report }

func (r resourcesTraining) title() string {
	return fmt.Sprintf("Training of %s, seed %d", r.Policy, r.Seed)
}

// text has the rewards last.
func (r resourcesTraining) text(page *terminal) {
	page.entries(records(r.Training))
	page.heading("Iterations")
	page.table(iterationTable(r.Training.Iterations, iterationRows))
	r.writeLearned(page, page.heading)
	page.heading(rewardsTitle)
	page.table(rewardTable(r.Report))
	page.paragraph(modelledRewards)
}

func (r resourcesTraining) write(page document) {
	page.verdict(r.verdict())
	page.heading(2, rewardsTitle)
	page.table(rewardTable(r.Report).savedAs("rewards"))
	page.paragraph(modelledRewards)
	page.entries(records(r.Training))
	writeFigures(page, "Learning", r.learningFigures())
	r.writeLearned(page, func(text string) { page.heading(2, text) })
	writeFigures(page, "What the training cost", []figure{r.costFigure()})
	page.heading(2, "Iterations")
	page.table(iterationTable(r.Training.Iterations, mostIterations).savedAs("iterations"))
}

// verdict goes by the evaluation in which the agent gained least.
func (r resourcesTraining) verdict() string {
	if len(r.Evaluations) == 0 {
		return "The model was not evaluated."
	}
	lead := func(p train.Phase) float64 { return p.Reward.Mean - max(p.Random.Mean, p.Unchanged.Mean) }
	worst := slices.MinFunc(r.Evaluations, func(a, b train.Phase) int { return cmp.Compare(lead(a), lead(b)) })
	where, outcome := "On records given for evaluation", "beat both"
	if r.OnTrainingRecords {
		where = "On the records that it was trained on"
	} else if len(r.Evaluations) > 1 {
		where = "In the weakest of its evaluations"
	}
	if lead(worst) < 0.001 {
		outcome = "did not beat the better of"
	}
	return fmt.Sprintf("%s, the model's mean modelled reward of %.3f %s acting at random (%.3f) and changing nothing (%.3f).",
		where, worst.Reward.Mean, outcome, worst.Random.Mean, worst.Unchanged.Mean)
}

func (r resourcesTraining) writeLearned(page layout, heading func(string)) {
	heading(fmt.Sprintf("The policy, from iteration %d, which did best", r.KeptIteration))
	page.table(choiceTable(r.Learned).savedAs("policy"))
	for i, phase := range r.Evaluations {
		heading(fmt.Sprintf("Evaluation %d: the commonest state and action of each latency cluster", i+1))
		if r.OnTrainingRecords {
			page.paragraph("It is on the training's own records; give others with --evaluate.")
		} else {
			page.entries(records(phase))
		}
		page.table(clusterTable(phase.Clusters).savedAs(fmt.Sprint("evaluation-", i+1)))
	}
}

func records(p train.Phase) []entry {
	list := []entry{{"Records", fmt.Sprintf("%s of %s, from %s",
		plain.Count(p.Records), plain.Plural(p.Functions, "function"), strings.Join(p.Sources, ", "))}}
	for _, note := range p.Notes {
		list = append(list, entry{"Note", note})
	}
	return list
}

// thinned keeps so many at most, evenly spaced, and always the last.
func thinned(iterations []train.Iteration, most int) []train.Iteration {
	kept := make([]train.Iteration, min(len(iterations), most))
	for i := range kept {
		kept[i] = iterations[(i+1)*len(iterations)/len(kept)-1]
	}
	return kept
}

// fixed writes a figure to so many places, unless it is for a program.
func (write style) fixed(value float64, places int) string {
	if write.forData {
		return exact(value, false)
	}
	return decimal(value, places)
}

func iterationTable(iterations []train.Iteration, most int) table {
	return func(write style) grid {
		g := grid{header: []string{"\nIteration", "Average\nreward", "Q sum\nlow", "Q sum\nmedium", "Q sum\nhigh", "Time\nms", "CPU\nms", "Memory\nMiB"}}
		for _, it := range thinned(iterations, most) {
			g.rows = append(g.rows, []string{
				strconv.Itoa(it.Number), write.fixed(it.Reward, 3), write.fixed(it.QSums[0], 1), write.fixed(it.QSums[1], 1), write.fixed(it.QSums[2], 1),
				write.fixed(it.Seconds*milliseconds, 1), write.fixed(it.CPUSeconds*milliseconds, 1), write.fixed(float64(it.MemoryBytes)/(1<<20), 1),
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
			row := []string{c.Label, c.State, c.Action, write.figure(c.CentreSeconds*milliseconds, false)}
			for _, count := range []int64{c.Records, c.Steps, c.StateSteps, c.ActionSteps} {
				row = append(row, write.figure(float64(count), true))
			}
			g.rows = append(g.rows, row)
		}
		return g
	}
}

func rewardTable(r train.Report) table {
	return func(write style) grid {
		g := grid{names: 1, header: []string{"\nPhase", "Agent\npeak", "Agent\nmean", "Random\npeak", "Random\nmean", "Unchanged\npeak", "Unchanged\nmean"}}
		add := func(name string, p train.Phase) {
			row := []string{name}
			for _, rewards := range []train.Rewards{p.Reward, p.Random, p.Unchanged} {
				row = append(row, write.fixed(rewards.Peak, 3), write.fixed(rewards.Mean, 3))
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
