package report_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/thaw/thaw/harness/report"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/need"
)

var commandLine = regexp.MustCompile(`\n    agentd --gateway \S+ --metrics \S+ --policy (.*)\n$`)

func against(baseline string, arms ...results.Arm) results.Summary {
	s := single()
	s.Arms = append([]results.Arm{rival(baseline, 100, 1000)}, arms...)
	return s
}

func rival(policy string, cold int64, idle float64, changes ...func(*results.Arm)) results.Arm {
	arm := invent(policy, functionNames[:1], 5000, cold, idle)
	for _, change := range changes {
		change(&arm)
	}
	return arm
}

func TestTheCommandRunsTheBestPolicyThatCanBeRun(t *testing.T) {
	good := rival("histogram", 40, 900)
	for _, c := range []struct {
		s             results.Summary
		command, says string
	}{
		{against("hpa", good, rival("thaw", 10, 1000)), "thaw", "thaw did best against hpa, with 10.0× fewer cold starts"},
		{against("hpa", good, rival("thaw", 40, 800)), "thaw", "histogram is too close to tell from it"},
		{against("hpa", good, rival("thaw", 0, 1100)), "histogram", "histogram did best"},
		{against("hpa", good, rival("oracle", 0, 1, func(a *results.Arm) { a.Bound = true })), "histogram", "histogram did best"},
		{against("hpa", good, rival("thaw", 0, 1, func(a *results.Arm) { a.Failed = 51 })), "histogram", "histogram did best"},
		{against("hpa", good, rival("thaw", 0, 1, func(a *results.Arm) { a.Complete = false })), "histogram", "histogram did best"},
		{against("hpa", good, rival("thaw", 0, 1, func(a *results.Arm) { a.Unlike = []string{"seed"} })), "histogram", "NOT COMPARABLE"},
		{against("hpa", rival("thaw", 95, 1000)), "thaw", "the same idle memory. The difference in cold starts is too small to trust.**"},
		{against("hpa", rival("thaw", 10, 10, func(a *results.Arm) { a.SLOViolations = 900 })), "thaw", "More SLO misses: 900 vs 100.**"},
		{against("hpa", rival("thaw", 101, 10), rival("knative", 100, 1000)), "hpa", "no policy beat hpa"},
		{against("hpa", rival("q-resources", 100, 500)), "q-resources --stack stack.yml", "50% less idle memory"},
		{against("hpa", rival("mine", 1, 1)), "mine", "needs an agentd that was built with it"},
		{against("hpa"), "hpa", "no other policy to compare"},
		{swept(), "thaw:cold-cost=10m", "settings tried"},
		{against("platform", rival("thaw", 200, 900)), "", "no reason to hand scaling to agentd"},
		{against("hpa", rival("platform", 1, 1)), "", "platform did best"},
		{against("hpa", rival("thaw", 1, 1, func(a *results.Arm) { a.Unlike = []string{"seed"} })), "", "No verdict: these runs are not comparable"},
	} {
		text, command := string(report.Markdown(c.s)), ""
		if found := commandLine.FindStringSubmatch(text); found != nil {
			command = found[1]
		}
		if command != c.command || !strings.Contains(text, c.says) {
			t.Errorf("want %q and %q, got %q in:\n%s", c.command, c.says, command, text)
		}
	}
}

func TestTheCommandIsSafeInAShell(t *testing.T) {
	shell := need.Program(t, "sh")
	for _, spec := range []string{"thaw:model=my models/a.json", `thaw:model=it's "$(echo x)"; ` + "`echo y`", "~", "thaw:model=*", `#\`} {
		word := commandLine.FindStringSubmatch(string(report.Markdown(against(spec))))[1]
		if got, err := exec.Command(shell, "-c", "printf '[%s]' "+word).Output(); err != nil || string(got) != "["+spec+"]" {
			t.Errorf("%s gave %s, %v", word, got, err)
		}
	}
}

func TestALeadThatComesAndGoesIsNotTrusted(t *testing.T) {
	got := words(t, repeated())
	if !strings.Contains(got, "less idle memory. The difference in cold starts and in idle memory is too small to trust. thaw") || strings.Count(got, "to trust") != 1 {
		t.Error(got)
	}
}
