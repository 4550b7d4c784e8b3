package agentd

import (
	"context"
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

// warmUp gives the functions that have no saved state what Prometheus's history can teach.
func (d *daemon) warmUp(ctx context.Context, spec policy.Spec, functions []openfaas.Status) {
	if d.history == 0 {
		return
	}
	config := warmup.Config{
		Prometheus: d.site.Prometheus, Matchers: d.site.Matchers, Policy: spec.New(), Functions: functions, Slots: d.Slots,
		Length: d.history, Now: time.Now(), Patience: firstWarmUp, Log: d.Log,
	}
	if !warmup.Learns(config.Policy) {
		return
	}
	if d.files != nil {
		config.Functions = slices.DeleteFunc(slices.Clone(functions), func(function openfaas.Status) bool {
			_, found := d.files.Load(function.QualifiedName())
			return found
		})
		if kept := len(functions) - len(config.Functions); kept > 0 {
			d.Log.Info("functions with saved state go on from it, and their history is not read; to read it, stop agentd and remove the policy's state", "functions", kept)
		}
		// A container may have nowhere else to write.
		config.TempDir = d.files.Health().Folder
	}
	if len(config.Functions) == 0 {
		return
	}
	if config.Some = len(config.Functions) < len(functions); config.Some {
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
			d.files.Save(name, loop.Saved{Learned: lesson})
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
