package openfaas

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Counters are one function's totals since its gateway started.
type Counters struct {
	Started, Finished float64
	// Errors are the finished requests whose code was not 2xx, and Refused those whose code was 429.
	Errors, Refused float64
	Seconds         float64
}

// Metrics reads a gateway's metrics page.
type Metrics struct {
	page *url.URL
}

// NewMetrics returns a reader of the page at address. With no path it reads /metrics.
func NewMetrics(address string) (*Metrics, error) {
	page, err := parseURL(address)
	if err != nil {
		return nil, fmt.Errorf("metrics: %w", err)
	}
	if strings.Trim(page.Path, "/") == "" {
		page.Path = "/metrics"
	}
	return &Metrics{page: page}, nil
}

// Read returns the counters by "name.namespace". A function that was never called has no entry.
func (m *Metrics) Read(ctx context.Context) (map[string]Counters, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, m.page.String(), nil)
	if err != nil {
		return nil, err
	}
	// Compressing a small page every second costs the gateway more than sending it.
	request.Header.Set("Accept-Encoding", "identity")
	var counters map[string]Counters
	err = send(request, anySuccess, func(page io.Reader) (err error) {
		counters, err = parseCounters(page)
		return err
	})
	return counters, err
}

func parseCounters(page io.Reader) (map[string]Counters, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(page)
	if err != nil {
		return nil, err
	}
	// Otherwise an empty page, or some other program's, would read as no load.
	if families[MetricReplicas] == nil && families[MetricStarted] == nil {
		return nil, fmt.Errorf("the page has neither %s nor %s, so it is not a gateway's", MetricReplicas, MetricStarted)
	}
	counters := map[string]Counters{}
	for _, name := range []string{MetricStarted, MetricFinished, MetricSeconds} {
		for _, series := range families[name].GetMetric() {
			value := series.GetCounter().GetValue() + series.GetUntyped().GetValue() + series.GetHistogram().GetSampleSum()
			function := labelOf(series, FunctionLabel)
			if math.IsNaN(value) || math.IsInf(value, 0) || value < 0 {
				return nil, fmt.Errorf("%s of %s is %v", name, function, value)
			}
			totals := counters[function]
			switch name {
			case MetricStarted:
				totals.Started += value
			case MetricSeconds:
				totals.Seconds += value
			case MetricFinished:
				totals.Finished += value
				code := labelOf(series, CodeLabel)
				if !strings.HasPrefix(code, "2") {
					totals.Errors += value
				}
				if code == "429" {
					totals.Refused += value
				}
			}
			counters[function] = totals
		}
	}
	return counters, nil
}

func labelOf(series *dto.Metric, name string) string {
	for _, label := range series.GetLabel() {
		if label.GetName() == name {
			return label.GetValue()
		}
	}
	return ""
}
