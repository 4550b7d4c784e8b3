package experiment

import (
	"github.com/thaw/thaw/agentd/policy"
)

// understudy carries a policy from a history played under the functions' own names to copies that have others.
// What is drawn or learned by name is then the same as on the embedded platform, and in every run.
type understudy struct {
	policy.Policy
	scalers map[string]policy.Scaler
	merged  policy.Time
}

func newUnderstudy(played policy.Policy) *understudy {
	return &understudy{Policy: played, scalers: map[string]policy.Scaler{}}
}

// alias gives a copy the scaler of its original.
func (u *understudy) alias(copied, original string) { u.scalers[copied] = u.scalers[original] }

func (u *understudy) NewScaler(function policy.Function) policy.Scaler {
	if u.scalers[function.Name] == nil {
		u.scalers[function.Name] = u.Policy.NewScaler(function)
	}
	return u.scalers[function.Name]
}

// policy is Shared only if the one that it carries is.
func (u *understudy) policy() policy.Policy {
	if shared, ok := u.Policy.(policy.Shared); ok {
		return sharedUnderstudy{u, shared}
	}
	return u
}

type sharedUnderstudy struct {
	*understudy
	policy.Shared
}

// Merge leaves out a period that the history has begun.
func (u sharedUnderstudy) Merge(period policy.Time, scalers []policy.Scaler) {
	if period > u.merged {
		u.merged = period
		u.Shared.Merge(period, scalers)
	}
}
