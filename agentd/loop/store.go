package loop

import (
	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/shadow"
)

// Store keeps what is learned, by a function's qualified name. A tick calls it, so Save must not wait for a disk.
type Store interface {
	Load(function string) (saved Saved, found bool)
	Save(function string, saved Saved)
	// Reject says that the policy could not use what Load gave, which must then not be overwritten.
	Reject(function string, cause error)
}

// Saved is what is kept of one function. It is a stored format.
type Saved struct {
	control.Learned
	// LoweredFrom is a memory limit that was lowered to LoweredTo, and may be raised back to.
	LoweredFrom int64 `json:"lowered_from,omitempty"`
	LoweredTo   int64 `json:"lowered_to,omitempty"`
	// DryRun is nil unless the last run was one.
	DryRun *shadow.Comparison `json:"dry_run,omitempty"`
}
