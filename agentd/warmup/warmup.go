// Package warmup teaches a policy from the calls that Prometheus remembers, so that it is of use on its first day.
package warmup

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/history"
	"github.com/thaw/thaw/internal/openfaas"
)

const (
	progressEvery = 10 * time.Second
	// fewFunctions are asked for by name, which spares Prometheus the rest.
	fewFunctions = 50
	// shortestLesson is the least history that is worth giving up live learning for.
	shortestLesson policy.Seconds = 60 * 60
)

// Config says what to learn from.
type Config struct {
	Prometheus *history.Client
	// Matchers choose the gateway's series.
	Matchers []string
	// Policy must be an instance of its own, since playing may change what its scalers share.
	Policy policy.Policy
	// Functions are those to learn of. Some says that the installation has others.
	Functions []openfaas.Status
	Some      bool
	// Watched is how long some of them have been learned from already. Only a much longer history replaces that.
	Watched map[string]policy.Seconds
	Slots   int
	// Length is how far back from Now to read.
	Length time.Duration
	Now    time.Time
	// Patience bounds the whole. What has been played when it runs out is kept.
	Patience time.Duration
	// TempDir holds the history while it is played. Empty means the system's.
	TempDir string
	Log     *slog.Logger
}

// Learns reports whether a policy has anything to keep from a warm-up.
func Learns(p policy.Policy) bool {
	function, _ := control.Describe("trial", openfaas.Settings{}, control.DefaultSlots)
	_, stateful := p.NewScaler(function).(policy.Stateful)
	return stateful
}

// Learn returns what the policy would know had it been in charge, by qualified name. It calls no gateway.
func Learn(ctx context.Context, config Config) (map[string]control.Learned, error) {
	outOfTime := fmt.Errorf("it took over %s; a shorter --history would be quicker", durations.Format(config.Patience))
	ctx, cancel := context.WithTimeoutCause(ctx, config.Patience, outOfTime)
	defer cancel()
	config.Log.Info("learning from Prometheus's history; no function is scaled meanwhile",
		"functions", len(config.Functions), "history", durations.Format(config.Length))

	to := config.Now.Truncate(time.Minute)
	past, err := config.Prometheus.Read(ctx, history.Request{
		From: to.Add(-config.Length), To: to, Step: time.Minute, Matchers: config.matchers(),
		TempDir: config.TempDir, Progress: config.progress("reading"),
	})
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if past != nil {
		defer past.Close()
	}
	if err != nil {
		return nil, err
	}
	for _, note := range past.Notes {
		config.Log.Info("about the history", "note", note)
	}

	stage := newStage(config, past.From, past.To)
	switch err := stage.play(ctx, past.Rows(), config.progress("playing")); {
	case errors.Is(err, outOfTime):
		config.Log.Warn("only the older part of the history was learned from", "until", stage.now.Instant(), "cause", err)
	case err != nil:
		return nil, err
	}
	learned, err := stage.learned()
	played := stage.now - policy.TickOf(past.From)
	maps.DeleteFunc(learned, func(name string, _ control.Learned) bool {
		watched, known := config.Watched[name]
		return known && played < max(2*watched, shortestLesson)
	})
	if err == nil {
		config.Log.Info("learned from the history", "functions", len(learned), "calls", stage.calls, "from", past.From, "to", stage.now.Instant())
	}
	return learned, err
}

func (c Config) matchers() []string {
	if !c.Some || len(c.Functions) > fewFunctions {
		return c.Matchers
	}
	var names []string
	for _, function := range c.Functions {
		// A gateway may leave out the default namespace.
		names = append(names, regexp.QuoteMeta(function.Series()), regexp.QuoteMeta(function.QualifiedName()))
	}
	return append(slices.Clone(c.Matchers), openfaas.FunctionLabel+"=~"+strconv.Quote(strings.Join(names, "|")))
}

func (c Config) progress(part string) func(share float64) {
	told := time.Now()
	return func(share float64) {
		if time.Since(told) >= progressEvery {
			told = time.Now()
			c.Log.Info("still learning from the history", "part", part, "percent", int(100*share))
		}
	}
}
