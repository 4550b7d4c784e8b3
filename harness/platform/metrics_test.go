package platform

import (
	"strings"
	"testing"
	"time"
)

func TestMetricsAreBlindToTheColdWait(t *testing.T) {
	g := newRig(t, atZero)
	g.deploy("")
	g.expectMetrics(`gateway_service_count{function_name="f.openfaas-fn"} 0`)
	resume := g.holdStarts()
	answers := g.callMany(1, "/block")
	g.awaitHeld(1)
	g.expectMetrics(`gateway_service_count{function_name="f.openfaas-fn"} 1`)
	if page := g.scrape(); strings.Contains(page, "invocation") {
		t.Errorf("a held request shows:\n%s", page)
	}

	g.advance(7 * time.Second)
	resume()
	g.awaitBlocked(1)
	g.expectMetrics(`gateway_function_invocation_started{function_name="f.openfaas-fn"} 1`)
	g.advance(250 * time.Millisecond)
	g.unblock()
	g.awaitQuiet()
	const labels = `{code="200",function_name="f.openfaas-fn"`
	g.expectMetrics(
		`gateway_function_invocation_total`+labels+`} 1`,
		`gateway_functions_seconds_sum`+labels+`} 0.25`,
		`gateway_functions_seconds_bucket`+labels+`,le="0.1"} 0`,
		`gateway_functions_seconds_bucket`+labels+`,le="0.25"} 1`,
		`gateway_functions_seconds_bucket`+labels+`,le="10"} 1`,
	)
	answers()
}

func TestMetricsLag(t *testing.T) {
	g := newRig(t, func(c *Config) { c.MetricsLag = 5 * time.Second })
	g.deploy("")
	answers := g.callMany(1, "/block")
	g.awaitBlocked(1)
	g.advance(2 * time.Second)
	g.unblock()
	answers()

	for _, step := range []struct {
		advance           time.Duration
		started, finished bool
	}{
		{3*time.Second - 1, false, false},
		{1, true, false},
		{2*time.Second - 1, true, false},
		{1, true, true},
	} {
		g.advance(step.advance)
		listed, page := g.describe().InvocationCount == 1, g.scrape()
		if strings.Contains(page, "_started{") != step.started || strings.Contains(page, "_total{") != step.finished || listed != step.finished {
			t.Errorf("at %v want %+v; listed is %v, and the page is:\n%s", g.now().Sub(epoch), step, listed, page)
		}
	}
}
