package agentd

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/clock"
	"github.com/thaw/thaw/internal/installation"
	"github.com/thaw/thaw/internal/openfaas"
)

// The wait between attempts to reach the gateway doubles from the first to the last.
const firstWait, lastWait = 500 * time.Millisecond, 4 * time.Second

// awaitGateway returns the functions once any namespace can be listed, or nothing if ctx ends first.
// A gateway that is down may come back, but wrong credentials will not mend themselves.
func (d *daemon) awaitGateway(ctx context.Context) ([]openfaas.Status, error) {
	told := time.Time{}
	for wait := firstWait; ; wait = min(2*wait, lastWait) {
		functions, err := d.list(ctx)
		switch {
		case err == nil:
			return functions, nil
		case refused(err):
			return nil, fmt.Errorf("%w; check %s or --password-file, or else %s or --token-file", err, cli.PasswordVariable, installation.TokenVariable)
		case ctx.Err() == nil && time.Since(told) >= time.Hour:
			told = time.Now()
			d.Log.Warn("waiting for the gateway", "error", err)
		}
		if !clock.Sleep(ctx, wait) {
			return nil, nil
		}
	}
}

// list fails only if every namespace does. The loop reports those that fail beside others that do not.
func (d *daemon) list(ctx context.Context) (all []openfaas.Status, _ error) {
	namespaces := openfaas.OrDefault(d.Namespaces)
	var problems []error
	seen := map[string]bool{}
	for _, namespace := range namespaces {
		functions, err := d.Gateway.List(ctx, namespace)
		if _, partly := errors.AsType[*openfaas.UnreadableError](err); err != nil && !partly {
			problems = append(problems, err)
		}
		for _, function := range functions {
			// A provider with one namespace may answer for any with the same list.
			if name := function.QualifiedName(); !seen[name] && d.Only(function) {
				all, seen[name] = append(all, function), true
			}
		}
	}
	if len(problems) == len(namespaces) {
		return nil, errors.Join(problems...)
	}
	return all, nil
}

func refused(err error) bool {
	code := openfaas.CodeOf(err)
	return code == http.StatusUnauthorized || code == http.StatusForbidden
}
