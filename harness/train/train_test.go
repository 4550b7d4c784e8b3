package train

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/thaw/thaw/agentd/policy/qresources"
	"github.com/thaw/thaw/harness/dataset"
)

func jobOf(t interface{ Fatal(...any) }, spec string, records ...dataset.Record) Job {
	settings, err := ParseSettings(spec)
	if err != nil {
		t.Fatal(err)
	}
	// A function with no limits is taken to have 500m and 128Mi.
	data := &dataset.Dataset{Records: records, Functions: make([]dataset.Function, 3)}
	return Job{Settings: settings, Seed: 1, Training: data.Prepare(settings.SLO)}
}

func near(got, want float64) bool { return math.Abs(got-want) < 1e-6 }

func TestRewardsWorkedByHand(t *testing.T) {
	// With CPU at 0.5, memory at 0.2 and adherence at 0.9: 0.15 + 0.06 + 0.36, 0.175 + 0.07 + 0.27, and 0.2 + 0.08 + 0.18.
	for label, want := range []float64{0.57, 0.515, 0.46} {
		if got := reward(dataset.Label(label), 0.5, 0.2, 0.9); !near(got, want) {
			t.Errorf("%v: got %v, want %v", dataset.Label(label), got, want)
		}
	}
}

func TestTransitionsWorkedByHand(t *testing.T) {
	// The first record is in the low cluster. Halving the CPU takes the second to 0.2 × 1.6 = 0.32 s, and halving it again the first to 0.12 s.
	job := jobOf(t, "q-resources",
		dataset.Record{Latency: 0.1, CPU: 0.3, Memory: 0.1}, dataset.Record{Latency: 0.2, CPU: 0.8, Memory: 0.2},
		dataset.Record{Latency: 0.5, CPU: 1, Memory: 0.1}, dataset.Record{Latency: 0.1, Failed: true})
	current := newEnvironment(job.Training, job.moves).begin(0)
	for _, step := range []struct {
		action qresources.Action
		state  string
		reward float64
	}{
		{qresources.MaintainMemory, "medium CPU, low memory", 0.3*0.3 + 0.3*0.1 + 0.4*2/4},
		{qresources.IncreaseCPU, "low CPU, low memory", 0.3*0.15 + 0.3*0.1 + 0.4*3/4},
		{qresources.DecreaseCPU, "medium CPU, low memory", 0.3*0.3 + 0.3*0.1 + 0.4*2/4},
		{qresources.DecreaseCPU, "medium CPU, low memory", 0.3*0.6 + 0.3*0.1 + 0.4*1/4},
		{qresources.DecreaseCPU, "high CPU, low memory", 0.3*1 + 0.3*0.1 + 0.4*1/4},
		{qresources.DecreaseMemory, "high CPU, low memory", 0.3*1 + 0.3*0.2 + 0.4*1/4},
	} {
		if !current.allowed.Has(int(step.action)) {
			t.Fatalf("%+v is not allowed", step)
		}
		if current.act(step.action); current.state.String() != step.state || !near(current.reward, step.reward) {
			t.Errorf("%+v gave %v and %v", step, current.state, current.reward)
		}
	}
	// 62m is under min-cpu, and 32Mi under the peak of 25.6 MiB with its headroom.
	if current.allowed.Has(int(qresources.DecreaseCPU)) || current.allowed.Has(int(qresources.DecreaseMemory)) {
		t.Errorf("the bounds allow %06b", current.allowed)
	}
}

func TestAnUpdateLooksAheadIntoAnotherTable(t *testing.T) {
	job := jobOf(t, "q-resources:epsilon=0", dataset.Record{Latency: 0.1, CPU: 0.4, Memory: 0.1})
	from, to := qresources.StateOf(0.4, 0.1), qresources.StateOf(0.8, 0.1)
	agent := &learner{Settings: &job.Settings, random: rand.New(rand.NewPCG(1, 1))}
	agent.tables[from][qresources.DecreaseCPU], agent.tables[to][qresources.MaintainCPU] = 1, 2
	current := newEnvironment(job.Training, job.moves).begin(0)
	agent.act(&current)
	// The reward is 0.24 + 0.03 + 0.4 = 0.67, so the value becomes 1 + 0.7 × (0.67 + 0.95 × 2 − 1).
	if sums := agent.tables.Sums(); !near(sums[qresources.Low], 2.099) || sums[qresources.Medium] != 2 {
		t.Errorf("the tables sum to %v", sums)
	}
}

func TestEpsilonDecaysFromOne(t *testing.T) {
	job := jobOf(t, "q-resources", dataset.Record{})
	for episode, want := range map[int]float64{0: 1, 2000: 0.05 + 0.95/math.E, 100_000: 0.05} {
		if got := job.epsilonAt(episode); !near(got, want) {
			t.Errorf("episode %d: got %v, want %v", episode, got, want)
		}
	}
}

func TestFindsTheBestPolicyOfASmallEnvironment(t *testing.T) {
	for name, c := range map[string]struct {
		record dataset.Record
		// best is the mean reward of the best ten actions.
		best float64
	}{
		// Memory at 0.65 cannot fall. CPU goes to 0.3, and then to 0.6 for nine steps.
		"too much CPU": {dataset.Record{Latency: 0.1, CPU: 0.15, Memory: 0.65}, 0.3*(0.3+9*0.6)/10 + 0.3*0.65 + 0.4},
		// Less CPU would gain 0.12 and lose the SLO's 0.4. Memory goes to 0.2, and then to 0.4.
		"too much memory": {dataset.Record{Latency: 0.28, CPU: 0.6, Memory: 0.1}, 0.3*0.6 + 0.3*(0.2+9*0.4)/10 + 0.4},
		// Twice the CPU meets the SLO, and more would only lower its use.
		"too little CPU": {dataset.Record{Latency: 0.5, CPU: 1, Memory: 0.65}, 0.3*0.5 + 0.3*0.65 + 0.4},
	} {
		for seed := range uint64(5) {
			job := jobOf(t, "q-resources:iterations=5,episodes=2000,eval-iterations=1,eval-episodes=1", c.record)
			job.Seed = seed
			result, err := Run(t.Context(), job)
			if err != nil {
				t.Fatal(err)
			}
			if got := result.Report.Evaluations[0].Reward.Mean; !near(got, c.best) {
				t.Errorf("%s, seed %d: got %v, want %v", name, seed, got, c.best)
			}
		}
	}
}

func TestTheSeedDecidesTheModelAndEveryStepIsCounted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) dataset.Record {
			share := rapid.Float32Range(0, 1)
			return dataset.Record{Latency: share.Draw(t, "latency"), CPU: share.Draw(t, "cpu"), Memory: share.Draw(t, "memory"), Function: rapid.Int32Range(0, 2).Draw(t, "function")}
		}), 1, 40).Draw(t, "records")
		job := jobOf(t, "q-resources:iterations=2,episodes=50,eval-iterations=1,eval-episodes=5,steps=4", records...)
		first, badFirst := Run(context.Background(), job)
		second, badSecond := Run(context.Background(), job)
		_, badModel := qresources.Decode(first.Model)
		if err := errors.Join(badFirst, badSecond, badModel); err != nil || !slices.Equal(first.Model, second.Model) {
			t.Fatalf("two trainings differ, or failed: %v", err)
		}
		var counted, steps int64
		for _, cluster := range first.Report.Training.Clusters {
			counted, steps = counted+cluster.Records, steps+cluster.Steps
		}
		if r := first.Report.Training.Reward; counted != int64(len(records)) || steps != 2*50*4 || r.Mean < 0 || r.Mean > r.Peak+1e-9 || r.Peak > 1+1e-9 {
			t.Fatalf("got %+v", first.Report.Training)
		}
	})
}

func TestEachRecordIsPlayedOnceBeforeAnyTwice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := make([]dataset.Record, rapid.IntRange(1, 300).Draw(t, "records"))
		for i := range records {
			records[i].Latency = float32(i)
		}
		job, seen := jobOf(t, "q-resources", records...), map[float32]bool{}
		_, err := newPlayer(newEnvironment(job.Training, job.moves), 1, rapid.Uint64().Draw(t, "seed")).play(context.Background(), len(records),
			func(current *episode) qresources.Action {
				seen[current.record.Latency] = true
				return qresources.MaintainCPU
			})
		if err != nil || len(seen) != len(records) {
			t.Fatalf("played %d records: %v", len(seen), err)
		}
	})
}

func TestATrainingStopsWhenAsked(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	job, last := jobOf(t, "q-resources", dataset.Record{}), 0
	job.Progress = func(iteration Iteration) error {
		if last = iteration.Number; last == 2 {
			cancel()
		}
		return nil
	}
	if _, err := Run(ctx, job); !errors.Is(err, context.Canceled) || last != 2 {
		t.Errorf("got %v after iteration %d", err, last)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for spec, want := range map[string]string{
		"q-resources:alpha=7":                           `alpha is "7": want a number from 0 to 1`,
		"q-resources:episodes=0":                        "want a whole number from 1",
		"q-resources:step=1":                            "want a factor from 1.1 to 4",
		"q-resources:min-cpu=4":                         "no more than max-cpu",
		"q-resources:alfa=0.5":                          "alpha",
		"q-replicas":                                    "learns as it runs",
		"q-resources:iterations=10000,episodes=1000000": "more than the limit",
	} {
		if _, err := ParseSettings(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", spec, err, want)
		}
	}
}
