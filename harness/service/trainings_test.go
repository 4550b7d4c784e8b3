package service

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/thaw/thaw/harness/dataset"
	"github.com/thaw/thaw/harness/dataset/datasettest"
	"github.com/thaw/thaw/harness/store"
	"github.com/thaw/thaw/harness/train"
)

func TestATrainingGivesWhatItWouldFromTheFiles(t *testing.T) {
	settings, err := train.ParseSettings(quick)
	must(t, err)
	learned, err := dataset.Read(t.Context(), datasettest.File(t, 300, 1), datasettest.File(t, 300, 2))
	must(t, err)
	evaluated, err := dataset.Read(t.Context(), datasettest.File(t, 100, 3))
	must(t, err)
	job := train.Job{Settings: settings, Seed: 7, Training: learned.Prepare(settings.SLO), Evaluations: []*dataset.Table{evaluated.Prepare(settings.SLO)}}
	want, err := train.Run(t.Context(), job)
	must(t, err)
	var labels strings.Builder
	must(t, job.Training.WriteCSV(&labels))

	onBoth(t, func(r *rig) {
		r.want(404, "GET /v1/policy", "")
		for i, rows := range []int{300, 300, 100} {
			r.want(201, "POST /v1/traces?name=invocations.csv", records(rows, uint64(i+1)))
		}
		r.want(202, "POST /v1/trainings", fmt.Sprintf(`{"traces": [1, 2], "evaluate": [3], "seed": 7, "policy": %q}`, quick))
		r.await("/v1/trainings/1", store.Finished)
		r.want(200, "GET /v1/trainings", "", `"iterations_done": 3`)
		get := func(path string) answer { return r.want(200, "GET /v1/"+path, "") }
		report := decode[train.Report](r, get("trainings/1/metrics"))
		if diff := cmp.Diff(
			[]any{string(want.Model), string(want.Model), labels.String(), want.Report.Evaluations[0].Reward, report.Training.Iterations},
			[]any{get("trainings/1/policy").body, get("policy").body, get("trainings/1/labels").body, report.Evaluations[0].Reward,
				decode[[]train.Iteration](r, get("trainings/1/iterations"))},
		); diff != "" {
			r.Error(diff)
		}

		r.want(409, "POST /v1/trainings/1/cancel", "", "already ended")
		r.want(409, "DELETE /v1/traces/3", "", "training 1")
		r.want(204, "DELETE /v1/trainings/1", "")
		r.want(204, "DELETE /v1/traces/3", "")
		for _, path := range []string{"traces/3", "policy", "trainings/1", "trainings/1/labels", "trainings/1/policy", "trainings/1/metrics", "trainings/1/iterations"} {
			r.want(404, "GET /v1/"+path, "")
		}
		if left := decode[[]store.Trace](r, get("traces?before=2")); len(left) != 1 || left[0].Records != 300 {
			r.Errorf("got %+v", left)
		}
	})
}

func TestTrainingsTakeTurnsInABoundedQueue(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.want(201, "POST /v1/traces", records(100, 1))
		first, second, third := r.start(endless), r.start(endless), r.start(endless)
		r.want(429, "POST /v1/trainings", `{"traces": [1]}`, "2 trainings are queued")
		r.await(first, store.Running)
		r.await(second, store.Queued)
		r.want(409, "GET "+first+"/policy", "", "running")

		r.want(200, "POST "+second+"/cancel", "", "cancelled")
		fourth := r.start(quick)
		r.want(204, "DELETE "+first, "")
		r.await(third, store.Running)
		r.await(fourth, store.Queued)
		r.want(200, "POST "+third+"/cancel", "", "cancelled")
		r.await(fourth, store.Finished)
	}, func(l *limits) { l.waiting = 2 })
}

func TestAnotherServiceCanFollowAndCancelATraining(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.want(201, "POST /v1/traces", records(100, 1))
		first, second := r.start(endless), r.start(quick)
		other := newRig(r.T, r.database, "")
		other.await(first, store.Running)
		other.want(200, "POST "+first+"/cancel", "")
		other.await(second, store.Finished)
	})
}

func TestStoppingFailsTheTrainingsThatAreLeft(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.want(201, "POST /v1/traces", records(100, 1))
		running, queued := r.start(endless), r.start(endless)
		r.await(running, store.Running)
		r.stop()
		next := newRig(r.T, r.database, "")
		next.want(200, "GET "+running, "", "failed", "was stopped")
		next.want(200, "GET "+queued, "", "failed", "was stopped")
	})
}

func TestATrainingHasATimeLimit(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.want(201, "POST /v1/traces", records(100, 1))
		if got := r.await(r.start(endless), store.Failed); !strings.Contains(got.Error, "limit of 50ms") {
			r.Errorf("got %+v", got)
		}
	}, func(l *limits) { l.training = 50 * time.Millisecond })
}

func TestABadPlanIsRefusedWithItsCause(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.want(201, "POST /v1/traces", records(100, 1))
		for plan, cause := range map[string]string{
			``:                                 "want JSON such as",
			`{"traces": [1]} {}`:               "after top-level value",
			`[1]`:                              "the body has an unexpected array",
			`{}`:                               "must name a trace",
			`{"trace": [1]}`:                   "unknown field",
			`{"traces": 1}`:                    "traces has an unexpected number",
			`{"traces": [1], "seed": -1}`:      "seed has an unexpected number -1",
			`{"traces": [1, 1]}`:               "twice",
			`{"traces": [1], "evaluate": [9]}`: "trace 9 does not exist",
			`{"traces": [1], "evaluate": [1]}`: "200 records",
			`{"traces": [1], "policy": "q-resources:alpah=1"}`:        "alpah",
			`{"traces": [1` + strings.Repeat(",1", mostTraces) + `]}`: "at most 100",
		} {
			r.want(400, "POST /v1/trainings", plan, cause)
		}
		r.want(413, "POST /v1/trainings", strings.Repeat(" ", largestPlan+1))
		r.want(200, "GET /v1/trainings", "", "[]")
	}, func(l *limits) { l.records = 150 })
}

func TestJoinedTracesMayHaveOnlySoManyDistinctFunctions(t *testing.T) {
	onBoth(t, func(r *rig) {
		for _, names := range [][]any{{"a", "b"}, {"b", "c"}, {"c", "d"}} {
			r.want(201, "POST /v1/traces", fmt.Sprintf("function_name,latency,cpu_usage,memory_usage\n%s,1,0.5,0.5\n%s,2,0.5,0.5\n", names...))
		}
		r.want(400, "POST /v1/trainings", `{"traces": [1, 3]}`, "4 functions", "limit of 3")
		r.want(202, "POST /v1/trainings", `{"traces": [1, 2], "evaluate": [3]}`)
	}, func(l *limits) { l.functions = 3 })
}
