package platform

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

func realClock(c *Config) { c.Now = nil }

// BenchmarkGatewayOverhead sends each request directly to the replica and then through the gateway.
func BenchmarkGatewayOverhead(b *testing.B) {
	g := newRig(b, realClock)
	g.deploy("")
	g.awaitQuiet()
	var replicaURL string
	_ = g.withFunction("f", func(f *function) { replicaURL = "http://" + f.replicas[0].connections.address })
	timed := func(url string) time.Duration {
		request, _ := http.NewRequestWithContext(b.Context(), http.MethodPost, url, strings.NewReader("input"))
		began := time.Now()
		g.expect(g.do(request), 200)
		return time.Since(began)
	}
	var direct, through []time.Duration
	for b.Loop() {
		direct = append(direct, timed(replicaURL))
		through = append(through, timed(g.URL()+"/function/f"))
	}
	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return times[len(times)/2].Seconds() * 1000
	}
	b.ReportMetric(median(direct), "direct-ms")
	b.ReportMetric(median(through)-median(direct), "added-ms")
}

// BenchmarkTick is what the control loop reads each tick from ten functions that have been called.
func BenchmarkTick(b *testing.B) {
	g := newRig(b, realClock)
	for i := range 10 {
		g.deploy(fmt.Sprintf(`,"service":"f%d"`, i))
		g.expect(g.call(fmt.Sprint(i)), 200)
	}
	for _, name := range []string{"idle", "changed"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if name == "changed" {
					g.call("0")
				}
				g.scrape()
				g.expect(g.send("GET", "/system/functions", ""), 200)
			}
		})
	}
}
