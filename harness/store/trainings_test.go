package store

import (
	"encoding/json"
	"errors"
	"math"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/thaw/thaw/harness/dataset"
	"github.com/thaw/thaw/harness/store/storetest"
	"github.com/thaw/thaw/harness/train"
	"github.com/thaw/thaw/internal/testkit"
)

var settings = train.Settings{Spec: "q-resources:iterations=2", SLO: 250 * time.Millisecond, Iterations: 2}

func sampleJob() (train.Job, train.Result) {
	job := train.Job{
		Settings: settings, Seed: math.MaxUint64,
		Training: sample("a").Prepare(settings.SLO), Evaluations: []*dataset.Table{sample("b").Prepare(settings.SLO)},
	}
	iterations := []train.Iteration{{Number: 1, Reward: 0.25}, {Number: 2, Reward: 0.5, QSums: [3]float64{1, 2, 3}}}
	return job, train.Result{Model: []byte("{ \"any\": \"bytes\x00\xff\" }\n"), Report: train.Report{Format: 1, Training: train.Phase{Iterations: iterations}}}
}

// wantSaved checks that a training holds all of sampleJob.
func wantSaved(t *testing.T, s *Store, id ID) {
	t.Helper()
	ctx := t.Context()
	job, result := sampleJob()
	got := wantState(t, s, id, Finished)
	data, badData := s.Dataset(ctx, got.Traces...)
	evaluated, badEvaluated := s.Dataset(ctx, got.Evaluate...)
	model, badModel := s.Model(ctx, id)
	iterations, badIterations := s.Iterations(ctx, id)
	text, badReport := s.Report(ctx, id)
	var report train.Report
	must(t, errors.Join(badData, badEvaluated, badModel, badIterations, badReport, json.Unmarshal(text, &report)))
	if diff := cmp.Diff(
		[]any{job.Spec, job.Seed, job.SLO, 2, 2, job.Training.Dataset, job.Evaluations[0].Dataset, result.Model, result.Report, result.Report.Training.Iterations},
		[]any{got.Spec, got.Seed, got.SLO, got.Iterations, got.IterationsDone, data, evaluated, model, report, iterations},
	); diff != "" {
		t.Error(diff)
	}
}

func enqueue(t *testing.T, s *Store) *Claim {
	t.Helper()
	trace, err := s.AddTrace(t.Context(), sample("a"))
	must(t, err)
	claim, err := s.Enqueue(t.Context(), Plan{Spec: settings.Spec, Traces: []ID{trace}}, settings)
	must(t, err)
	claim.Release = sync.OnceFunc(claim.Release)
	t.Cleanup(claim.Release)
	return claim
}

func wantState(t *testing.T, s *Store, id ID, want State) Training {
	t.Helper()
	got, err := s.Training(t.Context(), id)
	if err != nil || got.State != want {
		t.Fatalf("want a training that is %s, got %+v, %v", want, got, err)
	}
	return got
}

func TestASavedJobIsServedWhole(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		job, result := sampleJob()
		id, err := open(t, address).Save(t.Context(), job, result)
		must(t, err)
		wantSaved(t, open(t, address), id)
	})
}

func TestTheNewestModelIsTheLastToFinish(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		s, ctx := open(t, address), t.Context()
		first, second := enqueue(t, s), enqueue(t, s)
		_, err := s.NewestModel(ctx)
		wantError(t, err, ErrNotFound)
		must(t, second.Finish(ctx, train.Result{Model: []byte("second")}))
		time.Sleep(2 * time.Millisecond)
		must(t, first.Finish(ctx, train.Result{Model: []byte("first")}))
		must(t, enqueue(t, s).Fail(ctx, errors.New("no")))
		if model, err := s.NewestModel(ctx); err != nil || string(model) != "first" {
			t.Errorf("got %q, %v", model, err)
		}
	})
}

func TestOnlyATrainingWithoutAnOwnerIsMarkedFailed(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		owner := open(t, address)
		lost, kept := enqueue(t, owner), enqueue(t, owner)
		must(t, lost.Start(t.Context()))
		other := open(t, address)
		wantState(t, other, lost.ID, Running)
		lost.Release()
		// PostgreSQL takes a moment to notice that a session has ended.
		testkit.Await(t, "the training is no longer running", func() bool {
			got, _ := other.Training(t.Context(), lost.ID)
			return got.State != Running
		})
		if got := wantState(t, other, lost.ID, Failed); got.Error != cutOff || got.Ended.IsZero() {
			t.Errorf("got %+v", got)
		}
		wantState(t, other, kept.ID, Queued)
	})
}

func TestAnOwnerCannotReviveWhatAnotherWithdrew(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		owner, other, ctx := open(t, address), open(t, address), t.Context()
		cancelled, deleted := enqueue(t, owner), enqueue(t, owner)
		must(t, other.Cancel(ctx, cancelled.ID))
		must(t, other.DeleteTraining(ctx, deleted.ID))
		_, result := sampleJob()
		for _, claim := range []*Claim{cancelled, deleted} {
			wantError(t, claim.Start(ctx), ErrConflict)
			wantError(t, claim.Progress(ctx, train.Iteration{Number: 1}), ErrConflict)
			wantError(t, claim.Finish(ctx, result), ErrConflict)
			wantError(t, claim.Fail(ctx, errors.New("late")), ErrConflict)
		}
		wantState(t, owner, cancelled.ID, Cancelled)
	})
}
