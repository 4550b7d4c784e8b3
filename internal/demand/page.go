package demand

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/thaw/thaw/internal/openfaas"
)

// counters are one function's totals since its gateway started.
type counters struct {
	Started, Finished float64
	// Errors are the finished requests whose code was not 2xx, and Refused those whose code was 429.
	Errors, Refused float64
	Seconds         float64
}

// Page reads one gateway's metrics page.
type Page struct {
	page *url.URL
	last map[string]counters
}

// NewPage returns a reader of the page at address, which needs no credentials. With no path it reads /metrics.
func NewPage(address string) (*Page, error) {
	page, err := url.Parse(address)
	if err != nil || page.Host == "" || page.User != nil {
		return nil, fmt.Errorf("metrics: want a URL such as http://127.0.0.1:8082, with no user or password in it")
	}
	if strings.Trim(page.Path, "/") == "" {
		page.Path = "/metrics"
	}
	return &Page{page: page}, nil
}

// Read implements Source.
func (p *Page) Read(ctx context.Context, _ int64) (Sample, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.page.String(), nil)
	if err != nil {
		return Sample{}, err
	}
	// Compressing a small page every second costs the gateway more than sending it.
	request.Header.Set("Accept-Encoding", "identity")
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return Sample{}, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return Sample{}, fmt.Errorf("GET %s: %s", p.page, response.Status)
	}
	totals, err := parseCounters(response.Body)
	if err != nil {
		return Sample{}, err
	}
	if p.last == nil {
		p.last = totals
	}
	sample := Sample{Functions: make(map[string]Function, len(totals))}
	for name, after := range totals {
		before := p.last[name]
		// Counters fall only when the gateway has restarted and begun again from zero.
		if after.Started < before.Started || after.Finished < before.Finished {
			before = counters{}
		}
		sample.Functions[name] = Function{
			Started: int64(after.Started - before.Started), Finished: int64(after.Finished - before.Finished),
			Errors: int64(after.Errors - before.Errors), Refused: int64(after.Refused - before.Refused),
			Busy: max(0, after.Seconds-before.Seconds), InFlight: max(0, int64(after.Started-after.Finished)), Replicas: Unknown,
		}
	}
	p.last = totals
	return sample, nil
}

func parseCounters(page io.Reader) (map[string]counters, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(page)
	if err != nil {
		return nil, err
	}
	// Otherwise an empty page, or some other program's, would read as no load.
	if families[openfaas.MetricReplicas] == nil && families[openfaas.MetricStarted] == nil {
		return nil, fmt.Errorf("the page has neither %s nor %s, so it is not a gateway's", openfaas.MetricReplicas, openfaas.MetricStarted)
	}
	all := map[string]counters{}
	for _, name := range []string{openfaas.MetricReplicas, openfaas.MetricStarted, openfaas.MetricFinished, openfaas.MetricSeconds} {
		for _, series := range families[name].GetMetric() {
			value := series.GetCounter().GetValue() + series.GetUntyped().GetValue() + series.GetHistogram().GetSampleSum()
			function := labelOf(series, openfaas.FunctionLabel)
			if math.IsNaN(value) || math.IsInf(value, 0) || value < 0 {
				return nil, fmt.Errorf("%s of %s is %v", name, function, value)
			}
			totals := all[function]
			switch name {
			case openfaas.MetricStarted:
				totals.Started += value
			case openfaas.MetricSeconds:
				totals.Seconds += value
			case openfaas.MetricFinished:
				totals.Finished += value
				code := labelOf(series, openfaas.CodeLabel)
				if !strings.HasPrefix(code, "2") {
					totals.Errors += value
				}
				if code == "429" {
					totals.Refused += value
				}
			}
			all[function] = totals
		}
	}
	return all, nil
}

func labelOf(series *dto.Metric, name string) string {
	for _, label := range series.GetLabel() {
		if label.GetName() == name {
			return label.GetValue()
		}
	}
	return ""
}
