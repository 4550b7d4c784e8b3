package history

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	jsoniter "github.com/json-iterator/go"
	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
)

// Sample is the value of a series, with only the labels that agentd reads.
type Sample struct {
	Labels SampleLabels
	Value  float64
}

// SampleLabels are empty where a series lacks them.
type SampleLabels struct {
	Name     string `json:"__name__"`
	Function string `json:"function_name"`
	Code     string `json:"code"`
	Part     string `json:"thaw_part"`
}

// askSamples is ask for a large vector, which the API client would take most of a tick to decode.
func askSamples(ctx context.Context, c *Client, expression string, at time.Time) ([]Sample, error) {
	taker, through := &sampleTaker{Client: c.inner}, *c
	through.api = v1.NewAPI(taker)
	if _, err := ask[model.Vector](ctx, &through, expression, at); err != nil {
		return nil, err
	}
	return taker.samples, nil
}

// sampleTaker takes the samples out of an answer, and leaves the rest, with its errors and warnings, to the API client.
type sampleTaker struct {
	api.Client
	samples []Sample
}

// exactJSON tells labels apart by letter case, as Prometheus does.
var exactJSON = jsoniter.Config{CaseSensitive: true}.Froze()

func (t *sampleTaker) Do(ctx context.Context, request *http.Request) (*http.Response, []byte, error) {
	response, body, err := t.Client.Do(ctx, request)
	if err != nil || response.StatusCode != http.StatusOK {
		return response, body, err
	}
	var answer struct {
		Status    string   `json:"status"`
		ErrorType string   `json:"errorType"`
		Error     string   `json:"error"`
		Warnings  []string `json:"warnings"`
		Data      struct {
			Type   string `json:"resultType"`
			Result []struct {
				Labels SampleLabels `json:"metric"`
				// Point is a time and a value. A Number reads both, though the value is quoted.
				Point [2]json.Number `json:"value"`
			} `json:"result"`
		} `json:"data"`
	}
	unreadable := &v1.Error{Type: v1.ErrBadResponse}
	if exactJSON.Unmarshal(body, &answer) != nil {
		return response, nil, unreadable
	}
	if answer.Status == "error" {
		return response, nil, &v1.Error{Type: v1.ErrorType(answer.ErrorType), Msg: answer.Error}
	}
	t.samples = make([]Sample, len(answer.Data.Result))
	for i, series := range answer.Data.Result {
		value, err := strconv.ParseFloat(string(series.Point[1]), 64)
		if err != nil {
			return response, nil, unreadable
		}
		t.samples[i] = Sample{series.Labels, value}
	}
	answer.Data.Result = answer.Data.Result[:0]
	body, err = json.Marshal(answer)
	return response, body, err
}
