// Package train learns the model of q-resources from records of invocations, and evaluates it.
package train

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/thaw/thaw/agentd/policy/qresources"
	"github.com/thaw/thaw/harness/dataset"
	"github.com/thaw/thaw/internal/progress"
)

// trialEpisodes is how many of the training's records each iteration's tables are tried on, to keep the best.
const trialEpisodes = 2000

// Job is a training to run. Its tables are prepared for the settings' SLO.
type Job struct {
	Settings
	Seed        uint64
	Training    *dataset.Table
	Evaluations []*dataset.Table
	// Progress is called after each iteration of the training, if it is not nil. An error ends the job.
	Progress func(Iteration) error
}

// Result is a finished job's.
type Result struct {
	// Model is the content of a model file, which is JSON.
	Model  []byte
	Report Report
}

// Run trains and evaluates. All but the measured costs follow from the job alone.
func Run(ctx context.Context, job Job) (Result, error) {
	training := newEnvironment(job.Training, job.moves)
	model, phase, err := job.train(ctx, training)
	if err != nil {
		return Result{}, err
	}
	report := Report{Format: reportFormat, Policy: job.Spec, Seed: job.Seed, Training: phase, KeptIteration: model.Trained.Iteration}
	var evaluations []*environment
	for _, table := range job.Evaluations {
		evaluations = append(evaluations, newEnvironment(table, job.moves))
	}
	if report.OnTrainingRecords = evaluations == nil; report.OnTrainingRecords {
		evaluations = append(evaluations, training)
	}
	for _, e := range evaluations {
		phase, err := job.phase(ctx, e, job.evalIterations, job.evalEpisodes, &model.Tables, greedy(&model.Tables), nil)
		if err != nil {
			return Result{}, err
		}
		report.Evaluations = append(report.Evaluations, phase)
	}
	report.Learned = learned(&model.Tables)
	content, err := model.Encode()
	return Result{Model: content, Report: report}, err
}

// train keeps the iteration whose tables do best, since at the thesis's learning rate they never settle.
func (j *Job) train(ctx context.Context, e *environment) (*qresources.Model, Phase, error) {
	model := &qresources.Model{Step: j.moves.Step, Trained: qresources.Origin{
		Policy: j.Spec, Seed: j.Seed, Sources: e.Sources, Records: len(e.Records), Notes: e.Notes, CentresSeconds: e.Centres,
	}}
	agent := &learner{Settings: &j.Settings, random: rand.New(rand.NewPCG(j.Seed, learnerStream))}
	best := 0.0
	phase, err := j.phase(ctx, e, j.Iterations, j.episodes, &agent.tables, agent.act, func(iteration Iteration) error {
		trial, err := newPlayer(e, j.steps, j.Seed).play(ctx, min(trialEpisodes, len(e.Records)), greedy(&agent.tables))
		if trial >= best {
			best, model.Tables, model.Trained.Iteration = trial, agent.tables, iteration.Number
		}
		if err != nil || j.Progress == nil {
			return err
		}
		return j.Progress(iteration)
	})
	return model, phase, err
}

// phase measures an actor that uses the tables, and then the two that give its reward a scale. After may be nil.
func (j *Job) phase(ctx context.Context, e *environment, iterations, episodes int, tables *qresources.Tables, act actor, after func(Iteration) error) (Phase, error) {
	phase := Phase{Sources: e.Sources, Records: len(e.Records), Functions: len(e.Functions), Notes: e.Notes}
	agent := newPlayer(e, j.steps, j.Seed)
	label := "Training"
	if after == nil {
		label = "Evaluating"
	}
	ctx, task := progress.Begin(ctx, label)
	defer task.End()
	for number := 1; number <= iterations; number++ {
		progress.Report(ctx, number-1, iterations)
		cost, badStart := startMeter()
		average, stopped := agent.play(ctx, episodes, act)
		iteration := Iteration{Number: number, Reward: average, QSums: tables.Sums()}
		err := errors.Join(badStart, stopped, cost.read(&iteration))
		if err == nil && after != nil {
			err = after(iteration)
		}
		if err != nil {
			return Phase{}, err
		}
		phase.Reward.add(average, iterations)
		phase.Iterations = append(phase.Iterations, iteration)
	}
	phase.Clusters = agent.clusters()

	var err error
	if phase.Random, err = newPlayer(e, j.steps, j.Seed).rewards(ctx, iterations, episodes, atRandom(j.Seed)); err == nil {
		// Every step of an unchanged episode is alike.
		phase.Unchanged, err = newPlayer(e, 1, j.Seed).rewards(ctx, iterations, episodes, unchanged)
	}
	return phase, err
}
