package openfaastest

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/thaw/thaw/internal/openfaas"
)

// metrics shows a counter only once it has counted something, so a function that was never called has only
// its replica count. Failed requests all have the code 500.
func (g *Gateway) metrics(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	all := maps.Clone(g.removed)
	maps.Copy(all, g.functions)
	keys := slices.Sorted(maps.Keys(all))
	family := func(name, kind string, write func(labels string, key string, f *Function)) {
		fmt.Fprintf(w, "# TYPE %s %s\n", name, kind)
		for _, key := range keys {
			write(fmt.Sprintf("%s=%q", openfaas.FunctionLabel, key), key, all[key])
		}
	}
	byCode := func(write func(labels string, count int, seconds float64)) func(string, string, *Function) {
		return func(labels, _ string, f *Function) {
			for i, count := range []int{f.Served, f.Failed} {
				if count > 0 {
					write(fmt.Sprintf("code=%q,%s", []string{"200", "500"}[i], labels), count, f.Seconds*(float64(count)/float64(f.Served+f.Failed)))
				}
			}
		}
	}
	family(openfaas.MetricStarted, "counter", func(labels, _ string, f *Function) {
		if started := f.Served + f.Failed + f.InFlight; started > 0 {
			fmt.Fprintf(w, "%s{%s} %d\n", openfaas.MetricStarted, labels, started)
		}
	})
	family(openfaas.MetricFinished, "counter", byCode(func(labels string, count int, _ float64) {
		fmt.Fprintf(w, "%s{%s} %d\n", openfaas.MetricFinished, labels, count)
	}))
	family(openfaas.MetricSeconds, "histogram", byCode(func(labels string, count int, seconds float64) {
		writeHistogram(w, labels, count, seconds)
	}))
	family(openfaas.MetricReplicas, "gauge", func(labels, key string, f *Function) {
		if g.functions[key] != nil {
			fmt.Fprintf(w, "%s{%s} %d\n", openfaas.MetricReplicas, labels, f.Replicas)
		}
	})
	fmt.Fprint(w, "# TYPE go_goroutines gauge\ngo_goroutines 20\n")
}

// writeHistogram takes every request to have lasted the mean time.
func writeHistogram(w io.Writer, labels string, count int, seconds float64) {
	for _, bound := range prometheus.DefBuckets {
		within := 0
		if seconds <= bound*float64(count) {
			within = count
		}
		fmt.Fprintf(w, "%s_bucket{%s,le=\"%g\"} %d\n", openfaas.MetricSeconds, labels, bound, within)
	}
	fmt.Fprintf(w, "%[1]s_bucket{%[2]s,le=\"+Inf\"} %[3]d\n%[1]s_sum{%[2]s} %[4]g\n%[1]s_count{%[2]s} %[3]d\n", openfaas.MetricSeconds, labels, count, seconds)
}
