package loop

import "github.com/thaw/thaw/internal/openfaas"

const (
	noZero  = "this installation does not allow zero replicas, so idle functions keep one; agentd works within that"
	capped  = "this installation caps a function's replicas; agentd works within that"
	notWoke = "a call failed because the gateway did not wake a function from zero, so no function is kept at zero any more; " +
		"turn on the gateway's scale_from_zero, and restart agentd"
)

// edition is what is known of the installation as a whole.
type edition struct {
	provider openfaas.Provider
	// strands says that a call to a function at zero was not served.
	strands bool
}

func (e edition) allowed() openfaas.Range {
	allowed := e.provider.Range()
	if e.strands {
		allowed.Least = max(allowed.Least, 1)
	}
	return allowed
}

func (l *Loop) learnEdition(provider openfaas.Provider) {
	l.edition.provider = provider
	if allowed := provider.Range(); allowed.Least > 0 {
		l.sayOnce(noZero, "provider", provider.Name, "least", allowed.Least, "most", allowed.Most)
	}
}
