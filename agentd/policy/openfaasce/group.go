package openfaasce

import "github.com/thaw/thaw/agentd/policy"

const (
	groupWait      policy.Seconds = 5
	groupInterval  policy.Seconds = 10
	repeatInterval policy.Seconds = 30
)

// alertGroup is Alertmanager's one group for all functions: news of any of them steps every firing one.
type alertGroup struct {
	// flushAt is zero while the group holds no alert.
	flushAt  policy.Time
	lastSent policy.Time
}

func (g *alertGroup) NewScaler(function policy.Function) policy.Scaler {
	return &scaler{labels: function.Scaling, successes: policy.NewWindow(scrapeEvery)}
}

func (g *alertGroup) MergeEvery() policy.Seconds { return groupWait }

func (g *alertGroup) Merge(now policy.Time, scalers []policy.Scaler) {
	var alerts []*scaler
	news, anyFiring := false, false
	for _, member := range scalers {
		if s := member.(*scaler); s.inGroup() {
			alerts = append(alerts, s)
			news = news || s.announced != (s.alert == firing)
			anyFiring = anyFiring || s.alert == firing
		}
	}
	// A new group's first alert fired one period ago, which is its group wait.
	if now < g.flushAt {
		return
	}
	g.flushAt = 0
	if anyFiring {
		g.flushAt = now + groupInterval
	}
	// A real repeat falls on this flush or, by a matter of microseconds, on the next. This is the sooner.
	if len(alerts) > 0 && (news || now-g.lastSent >= repeatInterval) {
		g.lastSent = now
		for _, s := range alerts {
			s.announced, s.notified = s.alert == firing, true
		}
	}
}
