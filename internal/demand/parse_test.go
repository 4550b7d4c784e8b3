package demand

import (
	"bufio"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"pgregory.net/rapid"

	"github.com/thaw/thaw/internal/openfaas"
)

func parseText(s *snapshot, page string) error {
	return s.parse(bufio.NewReaderSize(strings.NewReader(page), longestLine))
}

// parseByLibrary is the reference. It reports whether the library accepts the page.
func parseByLibrary(s *snapshot, page string) bool {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(page))
	for name, family := range families {
		for _, series := range family.GetMetric() {
			name, value := name, series.GetCounter().GetValue()+series.GetGauge().GetValue()+series.GetUntyped().GetValue()
			if family.GetType() == dto.MetricType_HISTOGRAM {
				name, value = name+"_sum", series.GetHistogram().GetSampleSum()
			}
			labels := map[string][]byte{}
			for _, label := range series.GetLabel() {
				labels[label.GetName()] = []byte(label.GetValue())
			}
			if kind := max(functionMetrics[name], processMetrics[name]); kind != unwanted {
				s.add(kind, labels[openfaas.FunctionLabel], labels[openfaas.CodeLabel], value, float64(series.GetTimestampMs())/1000)
			}
		}
	}
	return err == nil
}

// agreesWithLibrary fails if the library accepts the page and reads it otherwise.
func agreesWithLibrary(t interface{ Fatalf(string, ...any) }, page string) (accepted bool) {
	var got, want snapshot
	got.begin(0, 1000)
	want.begin(0, 1000)
	err := parseText(&got, page)
	if !parseByLibrary(&want, page) {
		return false
	}
	if err != nil || got.born != want.born || math.Abs(got.pulse-want.pulse) > 1e-9*want.pulse || len(got.functions) != len(want.functions) {
		t.Fatalf("got %+v, %v, want %+v, from\n%s", got, err, want, page)
	}
	for name, function := range want.functions {
		if got.functions[name] == nil || *got.functions[name] != *function {
			t.Fatalf("%q: got %+v, want %+v, from\n%s", name, got.functions[name], function, page)
		}
	}
	return true
}

func TestParsesAsTheLibraryDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		oneOf := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }
		gap := func() string { return oneOf("", "", " ", "\t ") }
		var page strings.Builder
		if rapid.Bool().Draw(t, "typed") {
			page.WriteString("# HELP gateway_functions_seconds Time {\"spent\"}.\n# TYPE gateway_functions_seconds histogram\n# TYPE gateway_service_count gauge\n")
		}
		for line := range rapid.IntRange(0, 12).Draw(t, "lines") {
			name := oneOf(openfaas.MetricStarted, openfaas.MetricFinished, openfaas.MetricSeconds+"_sum", openfaas.MetricReplicas,
				openfaas.MetricFinished+"2", "go_goroutines", bornMetric, "go_memstats_mallocs_total")
			labels := rapid.Permutation([]string{
				oneOf("function_name", `"function_name"`) + gap() + "=" + gap() + oneOf(`"f"`, `"g.ns"`, `""`, `"a\"b\\n\n},"`, `"é #"`),
				"code=" + oneOf(`"200"`, `"204"`, `"429"`, `"500"`, `""`),
				fmt.Sprintf(`%s="%d,function_name=\"x\""`, oneOf("pod", "my_function_name", "Code9"), line),
			}).Draw(t, "labels")
			fmt.Fprint(&page, gap(), name, gap(), "{", gap(), strings.Join(labels, gap()+","+gap()), oneOf("", ","), gap(), "}", gap(),
				oneOf("0", "7", "1.25", "1e+06", "NaN", "+Inf", "-3", "1e300"), oneOf("", "", " 999000", "\t5"), "\n", oneOf("", "", "\n", "# a remark\n"))
		}
		if !agreesWithLibrary(t, page.String()) {
			t.Fatalf("the library refuses\n%s", &page)
		}
	})
}

// unlikeAGateway is what the library takes and no gateway writes: a quoted metric name, a name run into
// what follows, or a declared type, under which it regroups lines.
var unlikeAGateway = regexp.MustCompile(`(?m)^[ \t]*(\{|[^{\n]*")|#[ \t]*TYPE|[{,][ \t]*(\w+"|"[^"]*"\w)`)

func FuzzParse(fuzz *testing.F) {
	gateway := newEmbedded(f, g)
	gateway.answer(f, http.StatusTooManyRequests, 3)
	fuzz.Add(regexp.MustCompile(`(?m)^(#|.*_bucket).*\n`).ReplaceAllString(gateway.page(), ""))
	fuzz.Add("gateway_service_count { \"function_name\" = \"a\\\"\\n\", } 1e3 990000\nprocess_start_time_seconds 5\n")
	fuzz.Fuzz(func(t *testing.T, page string) {
		var s snapshot
		s.begin(0, 0)
		if parseText(&s, page) == nil && s.end() == nil && !(s.sum.finished <= s.sum.started) {
			t.Errorf("got %+v", s.sum)
		}
		if len(page) < longestLine && !unlikeAGateway.MatchString(page) {
			agreesWithLibrary(t, page)
		}
	})
}

func TestAVeryLongNameSpoilsNothingElse(t *testing.T) {
	a := newFake(time.Hour, f)
	r := readerOf(t, a)
	a.call(strings.Repeat("a", 2*longestLine), 1)
	a.call(strings.Repeat("a", openfaas.LongestSeries+1), 1)
	a.call(f, 1)
	if got := r.expect(1); len(got.Functions) != 1 {
		t.Errorf("got %d functions", len(got.Functions))
	}
}

// BenchmarkPage reads over loopback a real gateway's page, on which every function has been called since the last.
func BenchmarkPage(b *testing.B) {
	for _, functions := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(functions, " functions"), func(b *testing.B) {
			gateway := newFake(time.Hour)
			// The counts are marks that each answer overwrites, so that the server costs next to nothing.
			for i := range functions {
				name := fmt.Sprintf("function-%d.openfaas-fn", i)
				gateway.deploy(name)
				gateway.call(name, 77_777_777)
			}
			page := []byte(gateway.page())
			counts, calls := regexp.MustCompile(`(?m)^gateway_function_inv.* (77777777)$`).FindAllSubmatchIndex(page, -1), 10_000_000
			pages := patientPages(b, serve(b, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				calls++
				text := fmt.Sprint(calls)
				for _, at := range counts {
					copy(page[at[2]:], text)
				}
				_, _ = w.Write(page)
			})))
			r := benchmarkReads(b, pages)
			if got := r.Functions["function-7.openfaas-fn"]; got.Started != 1 || len(r.Functions) != functions {
				b.Errorf("got %+v among %d", got, len(r.Functions))
			}
			b.ReportMetric(float64(len(page))/1e6, "MB/page")
		})
	}
}

func benchmarkReads(b *testing.B, source Source) Sample {
	b.ReportAllocs()
	var now int64
	read := func() Sample {
		now++
		sample, err := source.Read(b.Context(), now)
		if err != nil {
			b.Fatal(err)
		}
		return sample
	}
	last := read()
	for b.Loop() {
		last = read()
	}
	return last
}
