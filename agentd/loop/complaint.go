package loop

import "github.com/thaw/thaw/agentd/policy"

// complainEvery keeps a problem that comes and goes, or whose text keeps changing, from filling the log.
const complainEvery policy.Seconds = 60

// complaint is a problem that lasts, and what the log has said of it.
type complaint struct {
	text, logged string
	loggedAt     policy.Time
}

// note records the present problem, or its end as the empty text, and reports whether to log that.
func (c *complaint) note(now policy.Time, text string) (news bool) {
	c.text = text
	if text == c.logged || (text != "" && now < c.loggedAt+complainEvery) {
		return false
	}
	if c.logged = text; text != "" {
		c.loggedAt = now
	}
	return true
}

// sayOnce warns of something that concerns the whole installation. The message must be one of a few.
func (l *Loop) sayOnce(message string, details ...any) {
	if !l.said[message] {
		l.said[message] = true
		l.Log.Warn(message, details...)
	}
}
