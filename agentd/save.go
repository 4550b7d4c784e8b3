package agentd

import (
	"log/slog"

	"github.com/thaw/thaw/agentd/policy"
)

// saveEvery is the most of a model's learning that a crash loses.
const saveEvery policy.Seconds = 2 * 60

// saver returns what the loop calls between ticks. It logs the first of a run of failures, and their end.
func saver(save func() error, log *slog.Logger) func(now policy.Time) {
	failing := false
	return every(saveEvery, func() {
		err := save()
		if err != nil && !failing {
			log.Warn("the model is not being saved; scaling goes on", "error", err)
		} else if err == nil && failing {
			log.Info("the model is being saved again")
		}
		failing = err != nil
	})
}
