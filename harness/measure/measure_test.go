package measure

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/thaw/thaw/agentd/policy"
)

func TestPercentilesAreWithinOnePercentOfARealValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Int64Range(0, math.MaxInt64), 1, 300).Draw(t, "values")
		var parts [2]Histogram
		for i, value := range values {
			parts[i%2].Add(time.Duration(value))
		}
		parts[0].Merge(&parts[1])
		got := parts[0].Latency()
		slices.Sort(values)
		for percent, seconds := range map[int]float64{50: got.P50, 95: got.P95, 99: got.P99, 100: got.Max} {
			rank := int(math.Ceil(float64(len(values)*percent) / 100))
			if want := time.Duration(values[rank-1]).Seconds(); math.Abs(seconds-want) > 0.01*want {
				t.Fatalf("p%d is %v, want %v", percent, seconds, want)
			}
		}
	})
}

func TestAccumulator(t *testing.T) {
	first, second := Accumulator{SLO: time.Second}, Accumulator{SLO: time.Second}
	if first.Measures().Latency != nil {
		t.Error("latency is known with no request")
	}
	first.AddRequest(Request{Latency: time.Second})
	first.AddReplica(&Replica{Limits: policy.Limits{MemoryBytes: 1 << 28}}, 10*time.Second, 2*time.Second)
	second.AddRequest(Request{Latency: 4 * time.Second, Wait: 3 * time.Second, Cold: true, ColdEvent: true, FirstCall: true})
	second.AddRequest(Request{Latency: time.Second, Failed: true, Queued: true})
	second.AddRequest(Request{Unsent: true, Latency: time.Hour})
	second.AddStart()
	second.AddReplica(&Replica{Limits: policy.Limits{MemoryBytes: 1 << 30}}, 4*time.Second, 0)
	first.Merge(&second)

	got := first.Measures()
	if got.Latency.Max != 4 {
		t.Errorf("the longest latency is %v", got.Latency.Max)
	}
	got.Latency = nil
	want := Measures{
		Requests: 4, Failed: 1, Unsent: 1, ColdStarts: 1, ColdEvents: 1, FirstCalls: 1, Queued: 1, WaitSeconds: 3,
		SLOViolations: 2, ReplicaStarts: 1, ReplicaSeconds: 14, IdleGBSeconds: 6,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestEachStretchOfAReplicaIsChargedAtItsOwnLimit(t *testing.T) {
	var total Accumulator
	replica := Replica{Limits: policy.Limits{MemoryBytes: 2 << 30}}
	total.AddReplica(&replica, 10*time.Second, 4*time.Second)
	replica.Limits = policy.Limits{}
	total.AddReplica(&replica, 30*time.Second, 8*time.Second)
	// Busy past the end of scoring.
	total.AddReplica(&replica, 31*time.Second, 20*time.Second)
	if got := total.Measures(); got.ReplicaSeconds != 31 || got.IdleGBSeconds != 6*2+16.0/8 {
		t.Errorf("got %+v", got)
	}
}
