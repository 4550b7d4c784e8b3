package agentd

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/loop"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/warmup"
	"github.com/thaw/thaw/internal/openfaas"
)

// Nothing is scaled during a warm-up, so at a restart, when functions rely on agentd, it is kept short.
const firstWarmUp, laterWarmUp = 5 * time.Minute, 20 * time.Second

// tryOut is the longest earlier run after which a start still counts as the first.
const tryOut policy.Seconds = 10 * 60

// seasoned is how long a function must have been watched for its state to be kept whatever the history holds.
const seasoned policy.Seconds = 24 * 60 * 60

// warmUp gives the functions that have little or no saved state what Prometheus's history can teach.
func (d *daemon) warmUp(ctx context.Context, spec policy.Spec, functions []openfaas.Status) {
	if d.history == 0 {
		return
	}
	config := warmup.Config{
		Prometheus: d.site.Prometheus, Matchers: d.site.Matchers, Policy: spec.New(), Functions: functions, Slots: d.Slots,
		Length: d.history, Now: time.Now(), Patience: firstWarmUp, Log: d.Log, Watched: map[string]policy.Seconds{},
	}
	if !warmup.Learns(config.Policy) {
		return
	}
	if d.files != nil {
		config.Functions = slices.DeleteFunc(slices.Clone(functions), func(function openfaas.Status) bool {
			saved, found := d.files.Load(function.QualifiedName())
			if found {
				config.Watched[function.QualifiedName()] = saved.Watched
			}
			return saved.Watched >= min(seasoned, policy.SecondsIn(d.history))
		})
		// A container may have nowhere else to write.
		config.TempDir = d.files.Health().Folder
	}
	if len(config.Functions) == 0 {
		return
	}
	config.Some = len(config.Functions) < len(functions)
	if config.Some || slices.ContainsFunc(slices.Collect(maps.Values(config.Watched)), func(watched policy.Seconds) bool { return watched > tryOut }) {
		config.Patience = laterWarmUp
	}

	d.monitor.Learning()
	learned, err := warmup.Learn(ctx, config)
	switch {
	case ctx.Err() != nil:
	case err != nil:
		d.Log.Warn("nothing was learned from Prometheus's history; learning begins now", "error", err)
	case d.files == nil:
		d.Store = handover(learned)
	default:
		for name, lesson := range learned {
			saved, _ := d.files.Load(name)
			saved.Scaler, saved.Watched = lesson.Scaler, policy.SecondsIn(d.history)
			d.files.Save(name, saved)
		}
	}
}

// handover takes a warm-up's learning to the loop where there is no folder, and keeps nothing afterwards.
type handover map[string]control.Learned

func (h handover) Load(function string) (loop.Saved, bool) {
	learned, found := h[function]
	delete(h, function)
	return loop.Saved{Learned: learned}, found
}

func (handover) Save(string, loop.Saved) {}
func (handover) Reject(string, error)    {}
