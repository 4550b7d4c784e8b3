package history

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/thaw/thaw/internal/clock"
)

const (
	greetingTimeout = 15 * time.Second
	queryTimeout    = time.Minute
	attempts        = 3
	retryPause      = 500 * time.Millisecond
	// mostPoints is under Prometheus's limit of 11,000 for a series.
	mostPoints   = 10_000
	mostWarnings = 3
)

// ErrPartial means that Prometheus warned about an answer, which may lack some of the data.
var ErrPartial = errors.New("the answer may be incomplete")

// limitWords are how Prometheus and its relatives refuse a query for its size.
var limitWords = regexp.MustCompile(`(?i)too many|exceed|limit`)

// querier asks in pieces small enough for the server, and remembers what size that is.
type querier struct {
	client       *Client
	grid         grid
	allowPartial bool
	warnings     []string
	// overlap is what a range selector covers beyond its length: Prometheus 2 includes both ends.
	overlap time.Duration
	// points and scrapes are the most that one query asks for: of evaluations, and of seconds.
	points, scrapes int64
}

func newQuerier(ctx context.Context, client *Client, steps grid, allowPartial bool) (*querier, error) {
	q := &querier{client: client, grid: steps, allowPartial: allowPartial, points: mostPoints, scrapes: int64(longestStep.Seconds())}
	greeting, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	ends, _, _, err := client.api.Query(greeting, "count_over_time(vector(1)[1s:1s])", steps.origin)
	if err != nil {
		return nil, client.explain(ctx, err)
	}
	if vector, ok := ends.(model.Vector); ok && len(vector) == 1 && vector[0].Value == 2 {
		q.overlap = time.Millisecond
	}
	return q, nil
}

// window selects the time after length ago, up to and including now.
func (q *querier) window(length time.Duration) string {
	return fmt.Sprintf("[%dms]", max(1, (length-q.overlap).Milliseconds()))
}

// evaluate gives the expression's value at the end of each interval between two times.
func (q *querier) evaluate(ctx context.Context, expression string, from, to, interval time.Duration) (model.Matrix, error) {
	return q.inPieces(ctx, from, to, interval, &q.points, func(ctx context.Context, from, to time.Time) (model.Value, v1.Warnings, v1.Infos, error) {
		return q.client.api.QueryRange(ctx, expression, v1.Range{Start: from.Add(interval), End: to, Step: interval})
	})
}

// samples gives all that the selector has after one time and up to another.
func (q *querier) samples(ctx context.Context, selector string, from, to time.Duration) (model.Matrix, error) {
	return q.inPieces(ctx, from, to, time.Second, &q.scrapes, func(ctx context.Context, from, to time.Time) (model.Value, v1.Warnings, v1.Infos, error) {
		return q.client.api.Query(ctx, selector+q.window(to.Sub(from)), to)
	})
}

// inPieces asks for at most so many units at a time, halves that when refused, and joins the answers.
// The series lose their metric's name.
func (q *querier) inPieces(ctx context.Context, from, to, unit time.Duration, most *int64,
	ask func(ctx context.Context, from, to time.Time) (model.Value, v1.Warnings, v1.Infos, error),
) (model.Matrix, error) {
	var joined model.Matrix
	known := map[model.Fingerprint]*model.SampleStream{}
	for from < to {
		var answer model.Value
		var units int64
		err := q.persist(ctx, func(ctx context.Context) (warnings v1.Warnings, err error) {
			for {
				units = min(*most, int64((to-from+unit-1)/unit))
				answer, warnings, _, err = ask(ctx, q.grid.time(from), q.grid.time(from+time.Duration(units)*unit))
				switch {
				case tooSlow(err):
					*most = max(1, units/4)
				case tooLarge(err) && units > 1:
					*most = units / 2
					continue
				case tooLarge(err):
					err = fmt.Errorf("even the shortest query is too large, so match fewer series or raise the server's limit: %w", err)
				}
				return warnings, err
			}
		})
		if err != nil {
			return nil, err
		}
		matrix, ok := answer.(model.Matrix)
		if !ok {
			return nil, q.client.explain(ctx, &v1.Error{Type: v1.ErrBadResponse})
		}
		for _, stream := range matrix {
			delete(stream.Metric, model.MetricNameLabel)
			if key := stream.Metric.Fingerprint(); known[key] == nil {
				known[key], joined = stream, append(joined, stream)
			} else {
				known[key].Values = append(known[key].Values, stream.Values...)
			}
		}
		from += time.Duration(units) * unit
	}
	return joined, nil
}

// persist repeats a request whose failure may pass.
func (q *querier) persist(ctx context.Context, ask func(context.Context) (v1.Warnings, error)) error {
	for attempt := 1; ; attempt++ {
		limited, cancel := context.WithTimeout(ctx, queryTimeout)
		warnings, err := ask(limited)
		cancel()
		if err == nil {
			if err = q.heed(warnings); err == nil || attempt == attempts {
				return err
			}
		} else if attempt == attempts || !mayPass(err) {
			return q.client.explain(ctx, err)
		}
		if !clock.Sleep(ctx, time.Duration(attempt)*retryPause) {
			return ctx.Err()
		}
	}
}

func (q *querier) heed(warnings v1.Warnings) error {
	for _, warning := range q.client.aboutData(warnings) {
		if !q.allowPartial {
			return fmt.Errorf("%w, since Prometheus warned: %s", ErrPartial, warning)
		}
		if len(q.warnings) < mostWarnings && !slices.Contains(q.warnings, warning) {
			q.warnings = append(q.warnings, warning)
		}
	}
	return nil
}

// aboutData quotes the warnings, without the advice on a query that some versions give among them.
func (c *Client) aboutData(warnings v1.Warnings) []string {
	var quoted []string
	for _, warning := range warnings {
		if !strings.HasPrefix(warning, "PromQL info") {
			quoted = append(quoted, c.server.Quote(warning))
		}
	}
	return quoted
}

func tooLarge(err error) bool {
	answer, ok := errors.AsType[*v1.Error](err)
	return ok && limitWords.MatchString(answer.Msg) || errors.As(err, new(*http.MaxBytesError)) ||
		errors.Is(err, statusError(http.StatusRequestEntityTooLarge))
}

// tooSlow includes 503, which is how Prometheus reports its own time-out.
func tooSlow(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, statusError(http.StatusServiceUnavailable)) ||
		errors.Is(err, statusError(http.StatusGatewayTimeout))
}

func mayPass(err error) bool {
	if status, ok := errors.AsType[statusError](err); ok {
		return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests
	}
	return !errors.As(err, new(*v1.Error))
}
