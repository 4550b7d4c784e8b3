package results_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/results"
)

func TestTimelineAndRecordsShareAFolderInEitherOrder(t *testing.T) {
	timeline := results.Timeline{Width: 90 * time.Second, Functions: []string{"idle", "=f"}, Bins: [][]results.TimelineBin{
		{{}}, {{Requests: 3, ColdStarts: 1, ReplicaSeconds: 88.5}, {}, {ReplicaSeconds: 2}},
	}}
	writers := []func(*results.Folder) (string, error){
		func(f *results.Folder) (string, error) { return f.WriteTimeline(1, "thaw", timeline) },
		func(f *results.Folder) (string, error) {
			return f.WriteRecords(t.Context(), 1, "thaw", example(), time.Second)
		},
	}
	for first := range writers {
		folder := newFolder(t)
		for i := range writers {
			if name, err := writers[(first+i)%2](folder); err != nil || name != "2-thaw" {
				t.Fatalf("got %q, %v", name, err)
			}
		}
		want := "from_seconds,to_seconds,function_name,requests,cold_starts,replica_seconds\n0,90,'=f,3,1,88.5\n180,270,'=f,0,0,2\n"
		if diff := cmp.Diff(want, read(t, folder.Path(), "2-thaw", "timeline.csv")); diff != "" {
			t.Error(diff)
		}
	}
}

func TestSimulatedRecordsNeedNoStatusOrUsage(t *testing.T) {
	stored := store(t, results.Records{Start: start, Requests: []results.Request{
		{Function: "f", Replica: "f-1", Due: start, Request: measure.Request{Latency: ms}},
		{Function: "f", Due: start, Request: measure.Request{Latency: time.Minute, Failed: true}},
	}})
	f, err := readArm(filepath.Dir(stored), results.Arm{Folder: filepath.Base(stored)})
	must(t, err)
	if ok, failed := f.Requests[0], f.Requests[1]; ok.Code != 200 || ok.Error != "" || failed.Code != 0 || failed.Error != "failed" {
		t.Errorf("Vegeta would miscount %+v", f.Requests)
	}
	if diff := cmp.Diff([]string{"", ""}, column(t, stored, "invocations.csv", "cpu_usage")); diff != "" {
		t.Error(diff)
	}
}

func BenchmarkWriteTimeline50kBins(b *testing.B) {
	timeline := results.Timeline{Width: time.Hour}
	for f := range 330 {
		bins := make([]results.TimelineBin, 152)
		for i := range bins {
			bins[i] = results.TimelineBin{Requests: int64(f * i), ColdStarts: 1, ReplicaSeconds: float64(f+i) / 7}
		}
		timeline.Functions, timeline.Bins = append(timeline.Functions, fmt.Sprintf("%064x", f)), append(timeline.Bins, bins)
	}
	folder := newFolder(b)
	for b.Loop() {
		_, err := folder.WriteTimeline(0, spec, timeline)
		must(b, err)
	}
}
