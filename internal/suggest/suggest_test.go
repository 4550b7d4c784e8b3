package suggest_test

import (
	"strings"
	"testing"

	"github.com/thaw/thaw/internal/suggest"
)

func TestClosest(t *testing.T) {
	known := []string{"sequential", "parallel", "burst", "openfaas-rps", "openfaas-ce", "thaw", "slo", "mean_gap", "a"}
	for word, want := range map[string]string{
		"sequental": "sequential", "parallle": "parallel", "brust": "burst", "SLO": "slo", "sol": "slo",
		"openfaas-cee": "openfaas-ce", "openfaas_rps": "openfaas-rps", "meanGap": "mean_gap", "sequ": "sequential",
		"burst.yaml": "burst", "": "", "x": "", "knative": "", strings.Repeat("z", 1<<20): "",
	} {
		if got := suggest.Closest(word, known); got != want {
			t.Errorf("Closest(%.20q) = %q, want %q", word, got, want)
		}
	}
}

func TestHint(t *testing.T) {
	known := []string{"docker", "process"}
	for word, want := range map[string]string{"dokcer": `did you mean "docker"?`, "vm": "choose from docker, process"} {
		if got := suggest.Hint(word, known); got != want {
			t.Errorf("Hint(%q) = %q, want %q", word, got, want)
		}
	}
	if got := suggest.Hint("vm", strings.Split("abcdefghijklnopqrstuwxyz", "")); !strings.HasSuffix(got, "u and 4 more") {
		t.Errorf("a long list is not cut short: %q", got)
	}
}
