package report_test

import (
	"errors"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"pgregory.net/rapid"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/report"
	"github.com/thaw/thaw/harness/results"
)

var anyText = rapid.OneOf(
	rapid.String(),
	rapid.StringMatching(`[a-z:=,|<>*_\[\]\\ 日\n\t\x1b]{0,150}`),
	rapid.SampledFrom([]string{"", "\xff\x9b", "❤️❤️❤️❤️❤️❤️❤️❤️❤️❤️❤️❤️❤️❤️❤️❤️❤️❤️❤️❤️❤️❤️❤️❤️", strings.Repeat("x", 300)}),
)

func drawMeasures(t *rapid.T) measure.Measures {
	amount := func() float64 {
		return rapid.SampledFrom([]float64{0, 0.0004, 1, 9.996, 99_999, 999_999, 1.23e7, 1e12}).Draw(t, "amount")
	}
	n := func() int64 { return int64(amount()) }
	m := measure.Measures{
		Requests: n(), Failed: n(), Unsent: n(), ColdStarts: n(), ColdEvents: n(), FirstCalls: n(), Queued: n(), WaitSeconds: amount(),
		SLOViolations: n(), ReplicaStarts: n(), ReplicaSeconds: amount(), IdleGBSeconds: amount(),
	}
	if rapid.Bool().Draw(t, "timed") {
		m.Latency = &measure.Latency{P50: amount(), P95: amount(), P99: amount(), Max: amount()}
	}
	return m
}

func drawInterval(t *rapid.T) *results.Interval {
	end := rapid.SampledFrom([]float64{0, 0.00001, 0.00123, 1, 99_999, 1e12})
	return &results.Interval{Low: end.Draw(t, "low"), High: rapid.Ptr(end, true).Draw(t, "high")}
}

func TestTerminalFitsThePageAndObeysNoText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := withText(anyText.Draw(t, "text"))
		s.Arms, s.Frontier = nil, nil
		names := rapid.SliceOfN(anyText, 0, 3).Draw(t, "functions")
		for range rapid.IntRange(1, 4).Draw(t, "arms") {
			arm := results.Arm{
				Policy: anyText.Draw(t, "policy"), Measures: drawMeasures(t),
				Emulated: rapid.Bool().Draw(t, "emulated"), Bound: rapid.Bool().Draw(t, "bound"), Complete: rapid.IntRange(0, 4).Draw(t, "complete") < 4,
			}
			arm.FirstCalls = min(arm.FirstCalls, arm.ColdStarts)
			for _, name := range names {
				arm.Functions = append(arm.Functions, results.Function{Name: name, TraceName: name, Measures: drawMeasures(t)})
			}
			curve := results.Curve{Key: anyText.Draw(t, "key")}
			for _, value := range rapid.SliceOfN(anyText, 0, 15).Draw(t, "values") {
				m := drawMeasures(t)
				m.FirstCalls = min(m.FirstCalls, m.ColdStarts)
				curve.Points = append(curve.Points, results.Point{
					Value: value, Measures: m, ColdRateP75: new(0.00123), LaterColdStartsInterval: drawInterval(t), IdleInterval: drawInterval(t),
				})
			}
			s.Arms, s.Frontier = append(s.Arms, arm), append(s.Frontier, curve)
		}
		results.Compare(s.Frontier, s.Arms)
		for _, curve := range s.Frontier {
			for i := range curve.Against {
				curve.AtBaseline.GainInterval, curve.Against[i].GainInterval = drawInterval(t), drawInterval(t)
			}
		}
		s.Checks = results.CheckThresholds([]measure.Threshold{{Measure: "cold_starts", MaxRatio: new(0.5)}}, s.Arms)
		s.Price = rapid.SampledFrom([]float64{0, 1e-9, 0.005, 1e9}).Draw(t, "price")
		for i := range s.Arms {
			ratio := results.Ratio{Value: new(1.0), Interval: *drawInterval(t)}
			if s.Arms[i].Ratios = map[string]results.Ratio{"cold_starts": ratio, "idle_gb_seconds": ratio}; i > 0 && rapid.Bool().Draw(t, "unlike") {
				s.Arms[i].Unlike, s.Arms[i].Run = []string{s.Stopped}, 2
				s.Runs = []results.Source{{Name: s.Stopped}, {Scenario: s.Stopped, Mode: results.Simulated, Quick: true}}
			}
		}
		for line := range strings.SplitSeq(text(t, s), "\n") {
			if twwidth.Width(line) > 100 || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsGraphic(r) }) {
				t.Fatalf("%d columns: %q", twwidth.Width(line), line)
			}
		}
	})
}

func TestTextAddsNoMarkdown(t *testing.T) {
	// What is left without blocks of code, escaped characters and words is the document's structure.
	notStructure := regexp.MustCompile("(?m)^    agentd .*|\\\\.|[^|<>*_\\[\\]`#&~$\\\\\n]")
	structure := func(text string) string {
		return notStructure.ReplaceAllString(string(report.Markdown(withText("x"+text))), "")
	}
	plain := structure("")
	rapid.Check(t, func(t *rapid.T) {
		if got := structure(anyText.Draw(t, "text")); got != plain {
			t.Fatalf("structure %q, want %q", got, plain)
		}
	})
}

func pair(baseCold, cold int64, baseIdle, idle float64) results.Summary {
	s := single()
	s.Arms = []results.Arm{invent("base", functionNames[:2], 5000, baseCold, baseIdle), invent("other", functionNames[:2], 5000, cold, idle)}
	return s
}

func TestFewerIsClaimedOnlyWhenEarned(t *testing.T) {
	claim := regexp.MustCompile(`([\d.]+)× fewer`)
	rapid.Check(t, func(t *rapid.T) {
		baseCold, cold := rapid.Int64Range(0, 500).Draw(t, "baseCold"), rapid.Int64Range(0, 100).Draw(t, "cold")
		idle := rapid.SampledFrom([]float64{0, 50, 100, math.Nextafter(100, 101), 300}).Draw(t, "idle")
		earned := cold > 0 && baseCold*10 >= cold*11 && idle <= 100
		found := claim.FindStringSubmatch(text(t, pair(baseCold, cold, 100, idle)))
		if (found != nil) != earned {
			t.Fatalf("claim %q, earned %v", found, earned)
		}
		if earned {
			factor, _ := strconv.ParseFloat(found[1], 64)
			if actual := float64(baseCold) / float64(cold); factor > actual || factor < actual-0.1001 {
				t.Fatalf("claimed %v for %v", factor, actual)
			}
		}
	})
}

func TestVerdictIsTheLastLine(t *testing.T) {
	for want, s := range map[string]results.Summary{
		"No cold starts (0 vs 9) and the same idle memory.":                                                                        pair(9, 0, 10, 10),
		"4.9× fewer cold starts (100 vs 499) and 49% less idle memory.":                                                            pair(499, 100, 1000, 501),
		"Worse: the same cold starts (0 vs 0) and more idle memory (5.00 vs 0 GiB·s).":                                             pair(0, 0, 0, 5),
		"A trade: fewer cold starts (1 vs 90), but under 1% more idle memory.":                                                     pair(90, 1, 1000, 1008),
		"other Fewer cold starts (1 vs 90) and the same idle memory.":                                                              pair(90, 1, 1000, 1001),
		"other The same cold starts (0 vs 0) and the same idle memory.":                                                            pair(0, 0, 1000, 1004),
		"other About the same cold starts (1,001 vs 1,000) and the same idle memory.":                                              pair(1000, 1001, 1000, 996),
		"more cold starts (9 vs 0), but 90% less idle memory. More SLO misses: 9 vs 0. Much longer total wait: 3.69 vs 0 seconds.": pair(0, 9, 10, 1),
		"No cold starts (0 vs 5) and the same idle memory. The difference in cold starts is too small to trust.":                   pair(5, 0, 10, 10),
		"as many cold starts (140 vs 100) and 3.0× the idle memory. More SLO misses: 140 vs 100.":                                  pair(100, 140, 10, 30),
	} {
		if got := strings.Join(strings.Fields(text(t, s)), " "); !strings.HasSuffix(got, want) {
			t.Errorf("want it to end with %q: %s", want, got)
		}
	}
}

func words(t *testing.T, s results.Summary) string {
	return strings.Join(strings.Fields(text(t, s)), " ")
}

func TestUnequalFailuresAreNotLikeForLike(t *testing.T) {
	for _, c := range []struct {
		base, own int64
		want      string
	}{
		{4450, 0, "other Not like for like: 0% of its requests failed or went unsent, and 89.0% of the baseline's. It has fewer cold starts (5 vs 50)"},
		{0, 4450, "other Not like for like: 89.0% of its requests failed or went unsent, and 0% of the baseline's. It has fewer cold starts (5 vs 50)"},
		{4450, 4440, "other 10.0× fewer cold starts"},
		{4450, 0, "Not like for like (!): it fails far fewer requests (0 vs 4,450)."},
	} {
		s := pair(50, 5, 100, 100)
		s.Arms[0].Failed, s.Arms[1].Failed = c.base, c.own
		for _, arm := range s.Arms {
			s.Frontier = append(s.Frontier, results.Curve{Points: []results.Point{{Measures: arm.Measures}}})
		}
		results.CompareAtBaseline(s.Frontier, s.Arms[0].Measures)
		if got := words(t, s); !strings.Contains(got, c.want) {
			t.Errorf("want %q: %s", c.want, got)
		}
	}
}

func TestOnlyMaterialHarmsAreNamed(t *testing.T) {
	s := pair(50, 50, 100, 100)
	s.Arms[0].SLOViolations, s.Arms[1].SLOViolations, s.Arms[1].WaitSeconds = 170_503, 170_608, 25
	if got := words(t, s); !strings.HasSuffix(got, "the same idle memory.") {
		t.Error(got)
	}
	s.Arms[1].SLOViolations, s.Arms[1].WaitSeconds = 180_000, 900
	if got := words(t, s); !strings.HasSuffix(got, "More SLO misses: 180,000 vs 170,503. Much longer total wait: 900 vs 20.5 seconds.") {
		t.Error(got)
	}
}

func TestLongLatencyIsInSeconds(t *testing.T) {
	s := single()
	s.Arms[0].Latency = &measure.Latency{P50: 0.1, P95: 99.999, P99: 99.9996, Max: 671.2}
	if got := words(t, s); !strings.Contains(got, " 100 99,999 100.0 s 671 s ") {
		t.Error(got)
	}
}

func TestNoRatioInvolvesAnIncompleteArm(t *testing.T) {
	for stopped := range 2 {
		s := pair(50, 5, 100, 10)
		s.Complete, s.Arms[stopped].Complete = false, false
		for _, out := range []string{text(t, s), string(report.Markdown(s))} {
			if strings.Contains(out, "×") || strings.Contains(out, " vs ") || !strings.Contains(out, "INCOMPLETE") {
				t.Errorf("arm %d stopped:\n%s", stopped, out)
			}
		}
	}
}

func TestMarkdownHasAColumnForEveryMeasure(t *testing.T) {
	_, table, _ := strings.Cut(string(report.Markdown(typical())), "| Measure")
	table, _, _ = strings.Cut(table, "\n\n")
	if got, want := strings.Count(table, "\n")-1, len(typical().Arms[0].ByName()); got != want || strings.Contains(table, "unknown") {
		t.Errorf("%d rows for %d measures:\n%s", got, want, table)
	}
}

func TestMissedThresholdNeverReadsAsEqual(t *testing.T) {
	s := single()
	s.Arms[0].Latency.P99 = 0.3000004
	s.Checks = results.CheckThresholds([]measure.Threshold{{Measure: "latency_seconds.p99", Max: new(0.3)}}, s.Arms)
	if got := text(t, s); !strings.Contains(got, "is 0.3000004; the limit is 0.3\n") {
		t.Error(got)
	}
}

func TestLongListsSayWhereTheRestIs(t *testing.T) {
	s := crowded(1001)
	s.Arms, s.Checks = s.Arms[:1], nil
	if got := text(t, s); !strings.Contains(got, "(9 of 1,001; more in report.md)") {
		t.Error(got)
	}
	got := string(report.Markdown(s))
	if rows := strings.Count(got, "9f86d081 |"); rows != 2000 || !strings.Contains(got, "first 1,000 of 1,001; summary.json") {
		t.Errorf("%d rows in two tables, or no pointer to summary.json", rows)
	}
}

func TestGainIsRoundedDown(t *testing.T) {
	shown := regexp.MustCompile(`(?s)Gains at.*?\nother +(?:! )?([\d.,]+)×`)
	rapid.Check(t, func(t *rapid.T) {
		baseCold, cold := rapid.Int64Range(1, 3000).Draw(t, "baseCold"), rapid.Int64Range(1, 3000).Draw(t, "cold")
		s := pair(baseCold, cold, 100, 100)
		for _, arm := range s.Arms {
			s.Frontier = append(s.Frontier, results.Curve{Points: []results.Point{{Measures: arm.Measures}}})
		}
		results.CompareAtBaseline(s.Frontier, s.Arms[0].Measures)
		out := text(t, s)
		gain, _ := strconv.ParseFloat(strings.ReplaceAll(shown.FindStringSubmatch(out)[1], ",", ""), 64)
		if actual := float64(baseCold) / float64(cold); gain > actual || gain < 0.9*actual || strings.Contains(out, "A loss") != (cold > baseCold) {
			t.Fatalf("a gain of %v:\n%s", actual, out)
		}
	})
}

func TestABaselineThatGainsOnItselfSaysWhy(t *testing.T) {
	s := swept()
	s.Frontier[0].Points[1].IdleGBSeconds = 1000
	results.CompareAtBaseline(s.Frontier, s.Arms[0].Measures)
	if got := text(t, s); !strings.Contains(got, "openfaas-rps  It gains on itself") {
		t.Error(got)
	}
}

func TestLongNamesStayDistinguishable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first := strings.Repeat("a", 129)
		at := rapid.IntRange(0, len(first)-1).Draw(t, "difference")
		s := single()
		s.Arms = []results.Arm{invent("only", []string{first, first[:at] + "b" + first[at+1:]}, 10, 2, 1)}
		rows := regexp.MustCompile(`(?m)^(.*….*?) +only`).FindAllStringSubmatch(text(t, s), -1)
		if len(rows) != 2 || rows[0][1] == rows[1][1] {
			t.Fatalf("rows %q", rows)
		}
	})
}

func TestTextReportsAFailedWrite(t *testing.T) {
	reader, writer := io.Pipe()
	reader.Close()
	if err := report.Text(writer, typical()); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}
