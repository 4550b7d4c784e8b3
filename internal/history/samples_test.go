package history

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/thaw/thaw/internal/access"
	"github.com/thaw/thaw/internal/openfaas"
)

func answering(tb testing.TB, status int, body string) *Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	tb.Cleanup(server.Close)
	client, err := NewClient(server.URL, access.NewClient(nil, nil))
	if err != nil {
		tb.Fatal(err)
	}
	return client
}

func vectorOf(series, more string) string {
	return `{"status":"success","data":{"resultType":"vector","result":[` + series + `]}` + more + `}`
}

const oneSeries = `{"metric":{"__name__":"m","function_name":"f\u00e9\"","code":"200"},"value":[1800000000.5,"1e3"]}`

func TestSamplesAreWhatTheAPIClientReads(t *testing.T) {
	for body, status := range map[string]int{
		vectorOf("", ""): 200,
		vectorOf(oneSeries+`,{"value":[1,"NaN"],"metric":{"thaw_part":"time","Code":"x"}},{"metric":{},"value":[1, "+Inf"]}`, ""): 200,
		vectorOf(oneSeries, `,"warnings":["a store is down"]`):                                                                    200,
		vectorOf(oneSeries, `,"warnings":["PromQL info: advice"]`):                                                                200,
		vectorOf(`{"metric":{},"value":[1,"many"]}`, ""):                                                                          200,
		vectorOf(oneSeries, "")[:100]:                                                                                             200,
		`{"status":"success","data":{"resultType":"scalar","result":[1,"1"]}}`:                                                    200,
		`{"status":"success","data":{"resultType":"matrix","result":[]}}`:                                                         200,
		`{"status":"error","errorType":"execution","error":"too many"}`:                                                           422,
		`{"status":"error","errorType":"internal","error":"broken"}`:                                                              200,
		`{}`:     200,
		"<html>": 200,
		"no":     403,
	} {
		client := answering(t, status, body)
		vector, wantErr := ask[model.Vector](t.Context(), client, "m", time.Time{})
		var want []Sample
		for _, s := range vector {
			label := func(name model.LabelName) string { return string(s.Metric[name]) }
			labels := SampleLabels{label(model.MetricNameLabel), label(openfaas.FunctionLabel), label(openfaas.CodeLabel), label(partLabel)}
			want = append(want, Sample{labels, float64(s.Value)})
		}
		if got, err := askSamples(t.Context(), client, "m", time.Time{}); fmt.Sprint(got, err) != fmt.Sprint(want, wantErr) {
			t.Errorf("%s:\ngot  %v, %v\nwant %v, %v", body, got, err, want, wantErr)
		}
	}
}

func BenchmarkSamplesOfAThousandFunctions(b *testing.B) {
	client := answering(b, http.StatusOK, vectorOf(strings.Repeat(oneSeries+",", 3999)+oneSeries, ""))
	for b.Loop() {
		if _, err := askSamples(b.Context(), client, "m", time.Time{}); err != nil {
			b.Fatal(err)
		}
	}
}
