package results

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

// requestLine is a line of requests.jsonl: the fields of Vegeta's Result, then ours, which Vegeta skips.
type requestLine struct {
	Attack    string        `json:"attack"`
	Seq       int           `json:"seq"`
	Code      uint16        `json:"code"`
	Timestamp time.Time     `json:"timestamp"`
	Latency   time.Duration `json:"latency"`
	BytesOut  uint64        `json:"bytes_out"`
	BytesIn   uint64        `json:"bytes_in"`
	Error     string        `json:"error"`
	Method    string        `json:"method"`
	URL       string        `json:"url"`

	Function   string        `json:"function"`
	Run        int           `json:"run"`
	Invocation int           `json:"invocation"`
	Replica    string        `json:"replica,omitempty"`
	Lag        time.Duration `json:"lag"`
	Wait       time.Duration `json:"wait"`
	Unsent     bool          `json:"unsent,omitempty"`
	Failed     bool          `json:"failed,omitempty"`
	Cold       bool          `json:"cold,omitempty"`
	ColdEvent  bool          `json:"cold_event,omitempty"`
	FirstCall  bool          `json:"first_call,omitempty"`
	Queued     bool          `json:"queued,omitempty"`
}

func writeRequests(w io.Writer, policy string, requests []Request) error {
	encoder := json.NewEncoder(w)
	var line requestLine
	for seq := range requests {
		r := &requests[seq]
		line = requestLine{
			Attack: policy, Seq: seq, Code: code(r), Timestamp: r.Due.UTC(), Latency: r.Latency,
			BytesOut: r.BytesOut, BytesIn: r.BytesIn, Error: errorText(r), Method: r.Method, URL: r.Path,
			Function: r.Function, Run: r.Run, Invocation: r.Invocation, Replica: r.Replica, Lag: r.Lag, Wait: r.Wait,
			Unsent: r.Unsent, Failed: r.Failed, Cold: r.Cold, ColdEvent: r.ColdEvent, FirstCall: r.FirstCall, Queued: r.Queued,
		}
		if err := encoder.Encode(&line); err != nil {
			return err
		}
	}
	return nil
}

// code gives a simulated success a status, because Vegeta counts successes by theirs.
func code(r *Request) uint16 {
	if r.Code == 0 && !r.Failed && !r.Unsent {
		return http.StatusOK
	}
	return r.Code
}

// errorText is never empty for a request that went wrong, because Vegeta would plot it as a success.
func errorText(r *Request) string {
	switch {
	case r.Error != "":
		return r.Error
	case r.Unsent:
		return "unsent"
	case r.Failed && r.Code == 0:
		return "failed"
	case r.Failed:
		return fmt.Sprintf("status %d", r.Code)
	}
	return ""
}
