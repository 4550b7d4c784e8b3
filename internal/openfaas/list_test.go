package openfaas

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// decodesAsTheLibraryDoes fails if encoding/json takes the text for a list of objects, and reads it otherwise.
func decodesAsTheLibraryDoes(t interface{ Fatalf(string, ...any) }, l *lists, text []byte) {
	got, err := l.read("", bytes.NewReader(text))
	var want []*Status
	if json.Unmarshal(text, &want) != nil {
		return
	}
	for i, status := range want {
		if status == nil {
			return
		}
		if status.dropZeros(); err == nil && (len(got) != len(want) || !reflect.DeepEqual(got[i], *status)) {
			t.Fatalf("entry %d differs: got %+v from %s", i, got, text)
		}
	}
	if err != nil {
		t.Fatalf("%v in %s", err, text)
	}
}

func TestListsDecodeAsTheLibraryDoes(t *testing.T) {
	words := rapid.SampledFrom([]string{"a", "b", `"},{`, `\`, "replicas", `"usage":[`, "é\n"})
	statuses := rapid.Custom(func(t *rapid.T) Status {
		count := rapid.IntRange(0, 2)
		return Status{
			Name: words.Draw(t, "name"), Replicas: count.Draw(t, "replicas"), AvailableReplicas: count.Draw(t, "ready"), InvocationCount: float64(count.Draw(t, "calls")),
			Usage: rapid.SampledFrom([]*Usage{nil, {MilliCPU: 1.5}, {MemoryBytes: 9}}).Draw(t, "usage"),
			Settings: Settings{
				Labels: rapid.MapOfN(words, words, 0, 1).Draw(t, "labels"), Secrets: rapid.SliceOfN(words, 0, 2).Draw(t, "secrets"),
				Limits: rapid.SampledFrom([]*Resources{nil, {Memory: "0", CPU: "1"}}).Draw(t, "limits"),
			},
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		var l lists
		for range 5 {
			list := rapid.SliceOfN(statuses, 0, 5).Draw(t, "list")
			text, _ := json.Marshal(list)
			if rapid.Bool().Draw(t, "indented") {
				text, _ = json.MarshalIndent(list, " ", "\t")
			}
			if decodesAsTheLibraryDoes(t, &l, text); len(l.known[""]) > len(list) {
				t.Fatalf("%d entries are kept for %d functions", len(l.known[""]), len(list))
			}
			if got, err := l.read("", bytes.NewReader(text[:rapid.IntRange(0, len(text)-1).Draw(t, "cut")])); err == nil {
				t.Fatalf("a cut list gave %+v", got)
			}
		}
	})
}

func FuzzList(f *testing.F) {
	f.Add([]byte(`[{"name":"f","Replicas":1,"labels":{"a":"\"}"},"usage":{"cpu":2}}, {}, {"name":"f","secrets":["x"]}]`))
	f.Fuzz(func(t *testing.T, text []byte) { decodesAsTheLibraryDoes(t, new(lists), text) })
}

func TestAnEarlierListIsNotChangedByALaterOne(t *testing.T) {
	var l lists
	first, _ := l.read("", strings.NewReader(`[{"name":"f","replicas":1,"usage":{"cpu":1}}]`))
	second, _ := l.read("", strings.NewReader(`[{"name":"f","usage":{"cpu":2}}]`))
	if first[0].Replicas != 1 || first[0].Usage.MilliCPU != 1 || second[0].Replicas != 0 || second[0].Usage.MilliCPU != 2 {
		t.Errorf("got %+v, then %+v", first, second)
	}
}

func TestOneUnreadableFunctionLeavesTheOthers(t *testing.T) {
	functions, err := clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `[{"name":"a"},{"createdAt":"never","name":"b","namespace":"n"},{"name":"c","replicas":"2"},{"name":"d"}]`)
	}).List(t.Context(), "")
	unreadable, ok := errors.AsType[*UnreadableError](err)
	if !ok || len(functions) != 2 || functions[1].Name != "d" || len(unreadable.Functions) != 2 || unreadable.Functions[0].Series() != "b.n" {
		t.Errorf("got %+v, %v", functions, err)
	}
}

// BenchmarkList reads over loopback a list in which every function's count of calls has changed since the last.
func BenchmarkList(b *testing.B) {
	for _, count := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(count, " functions"), func(b *testing.B) {
			var answers [2][]byte
			for turn := range answers {
				list := make([]Status, count)
				for i := range list {
					name := fmt.Sprint("function-", i)
					list[i] = Status{Name: name, Replicas: 2, AvailableReplicas: 2, InvocationCount: float64(1000*i + turn + 1), CreatedAt: time.Unix(1.7e9, 0), Settings: Settings{
						Image: "registry.example.com/team/" + name + ":1.4.2", Namespace: DefaultNamespace, EnvProcess: "./handler",
						Labels:      map[string]string{"faas_function": name, "thaw.manage": "true", ScaleLabelPrefix + "max": "10", RevisionLabel: "482913377"},
						Annotations: map[string]string{"prometheus.io.scrape": "false", "topic": "orders"},
						Limits:      &Resources{Memory: "128Mi", CPU: "500m"}, Requests: &Resources{Memory: "64Mi", CPU: "100m"},
					}}
				}
				answers[turn], _ = json.Marshal(list)
			}
			turn := 0
			client := clientOf(b, func(w http.ResponseWriter, _ *http.Request) {
				turn++
				_, _ = w.Write(answers[turn%2])
			})
			list := func() {
				if functions, err := client.List(b.Context(), ""); err != nil || len(functions) != count {
					b.Fatal(len(functions), err)
				}
			}
			list()
			b.ReportAllocs()
			for b.Loop() {
				list()
			}
		})
	}
}
