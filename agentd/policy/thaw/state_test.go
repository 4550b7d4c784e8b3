package thaw

import (
	"compress/gzip"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/policytest"
)

func fresh(t *testing.T) *scaler {
	return policytest.Parse(t, Kind, "thaw").NewScaler(policy.Function{Slots: 10, Scaling: policy.Scaling{Min: 1, Max: 20}}).(*scaler)
}

// halfHourly shows a scaler each second of a timer, and returns the seconds at which it changed the count.
func halfHourly(s *scaler, from, until policy.Seconds) (changes []policy.Seconds) {
	replicas := 0
	for second := from; second < until; second++ {
		seen := policy.Reading{Now: policytest.Start + second, Span: 1, Desired: replicas, Ready: replicas}
		if second%1800 == 20 {
			seen.Load = policy.Load{Started: 1, Finished: 1, Busy: 0.01}
		}
		if wanted := s.Decide(policy.Observation{Reading: seen}).Replicas; wanted != replicas {
			changes, replicas = append(changes, second), wanted
		}
	}
	return changes
}

func TestRestoredStateDecidesTheSameAndNeverGrows(t *testing.T) {
	taught, restored := fresh(t), fresh(t)
	empty, _ := taught.MarshalBinary()
	halfHourly(taught, 0, 30*day+600)
	saved, err := taught.MarshalBinary()
	if err == nil {
		err = restored.UnmarshalBinary(saved)
	}
	if err != nil || len(saved) != len(empty) || len(saved) > 32_000 {
		t.Fatalf("%d bytes at first and %d after a month: %v", len(empty), len(saved), err)
	}
	want := halfHourly(taught, 30*day+600, 31*day)
	if got := halfHourly(restored, 30*day+600, 31*day); len(want) < 90 || !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestStateOfFormat2StillPrewarms(t *testing.T) {
	file, err := os.Open("testdata/state2.gz")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	saved, _ := io.ReadAll(unpacked)
	// It had seen a day of the timer. The clock may since have gone on, or been set back.
	for _, from := range []policy.Seconds{day + 600, 3*day + 600, 600} {
		s := fresh(t)
		if err := s.UnmarshalBinary(saved); err != nil {
			t.Fatal(err)
		}
		if changes := halfHourly(s, from, from+6*1800); !slices.ContainsFunc(changes, func(second policy.Seconds) bool { return second%1800 > 1700 }) {
			t.Errorf("from %d: no pre-warm in %v", from, changes)
		}
	}
}

func TestDamagedStateAndModelsAreRefused(t *testing.T) {
	good, _ := fresh(t).MarshalBinary()
	flipped := slices.Clone(good)
	flipped[100] ^= 1
	for _, damaged := range [][]byte{nil, good[:len(good)-1], flipped, []byte(`{"Format":1}`)} {
		if fresh(t).UnmarshalBinary(damaged) == nil {
			t.Errorf("accepted %d bytes", len(damaged))
		}
	}
	if _, err := Decode([]byte(strings.Replace(string(builtinFile), `"minute":[[[`, `"minute":[[[1,`, 1))); err == nil {
		t.Error("accepted a network with an input too many")
	}
	huge := regexp.MustCompile(`(\.\d+),`).ReplaceAll(builtinFile, []byte("${1}e30,"))
	if _, err := Decode(huge); err == nil || !strings.Contains(err.Error(), "too large") {
		t.Errorf("weights that make every chance NaN: %v", err)
	}
}
