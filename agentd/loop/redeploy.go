package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/stack"
)

const (
	// redeploySpacing is the least time from any deploy of a function to a redeploy. It also stands for the
	// length of a rollout, which a status does not show while old replicas stand in for the new.
	redeploySpacing policy.Seconds = 5 * 60
	// undoPatience is how long the undoing of a lowered memory limit waits for replicas that the limit may be killing.
	undoPatience policy.Seconds = 15

	// A platform may show new limits late. The wait between looks doubles from the first to the last.
	firstLook, lastLook = 50 * time.Millisecond, 2 * time.Second
)

// refusal is why a resize cannot be made safely, and the remedy.
type refusal string

func (r refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

// apply makes a resize, refuses it, or drops it because this is not the moment. It runs beside the loop.
func (c Config) apply(ctx context.Context, r *resize) error {
	provider, err := c.Gateway.Provider(ctx)
	if err != nil {
		return err
	}
	if !provider.Embedded() && !provider.RollsOut() {
		return refuse("provider %.80q is not OpenFaaS on Kubernetes, and faasd stops a function to redeploy it; "+
			"choose a policy that does not resize", provider.Name)
	}
	// The API has no conditional update, so this reading is the last thing before the PUT.
	status, err := c.Gateway.Status(ctx, r.listed.Name, r.listed.Namespace)
	switch {
	case errors.Is(err, openfaas.ErrUnknownField):
		return refuse("%v, which a redeploy would lose; use a newer agentd", err)
	case err != nil:
		return err
	case revisionOf(status) != revisionOf(r.listed):
		return refuse("it has just been deployed again, and that deploy stands; nothing need be done")
	}

	deployment := openfaas.Deployment{Service: status.Name, Settings: status.Settings}
	if !provider.Embedded() {
		if deployment, err = c.operatorsCopy(provider, status, r.past); err != nil || !r.timely(status) {
			return err
		}
	}
	deployment.Namespace, deployment.Limits = cmp.Or(deployment.Namespace, inOther(status)), r.Limits.Resources()

	// A stop must not come between the PUT and putting the replica count back.
	ctx = context.WithoutCancel(ctx)
	r.sent = true
	err = c.Gateway.Update(ctx, deployment)
	if provider.Embedded() {
		return err
	}
	if answer, ok := errors.AsType[*openfaas.APIError](err); ok {
		// The answer's own text may quote the function's environment.
		answer.Body = "the gateway did not accept it with 202; see the provider's log"
	}
	return errors.Join(err, c.readBack(ctx, r, status.Replicas, err == nil))
}

// inOther is the function's namespace, unless that is the one that a deployment need not name.
func inOther(status openfaas.Status) string {
	if status.Namespace == openfaas.DefaultNamespace {
		return ""
	}
	return status.Namespace
}

// operatorsCopy returns the function as the stack has it, if nothing suggests that something else is deployed.
func (c Config) operatorsCopy(provider openfaas.Provider, status openfaas.Status, past managed) (openfaas.Deployment, error) {
	const restart = "restart agentd with --stack and the file that it was deployed from"
	var none openfaas.Deployment
	if c.Stack == nil {
		return none, refuse("here a resize is a redeploy, which needs the function's whole definition; %s", restart)
	}
	function, found := c.inStack(status)
	if !found {
		return none, refuse("it is not in %s; %s", c.Stack.File, restart)
	}
	if function.Doubt != "" {
		return none, refuse("%s, and restart agentd", function.Doubt)
	}
	if differences := provider.Differences(function.Deployment, status); len(differences) > 0 {
		return none, refuse("what is deployed differs from %s:%d in %s; %s", c.Stack.File, function.Line, strings.Join(differences, ", "), restart)
	}
	if past.byOthers && len(status.EnvVars) == 0 {
		return none, refuse("it has been deployed since %s was read, and the gateway shows no environment to compare; %s", c.Stack.File, restart)
	}
	return function.Deployment, nil
}

func (c Config) inStack(status openfaas.Status) (stack.Function, bool) {
	// Where several namespaces are managed, a name alone may stand for another function.
	same := func(f stack.Function) bool {
		return f.Service == status.Name && (len(c.Namespaces) < 2 || cmp.Or(f.Namespace, openfaas.DefaultNamespace) == status.Namespace)
	}
	if c.Stack != nil {
		if at := slices.IndexFunc(c.Stack.Functions, same); at >= 0 {
			return c.Stack.Functions[at], true
		}
	}
	return stack.Function{}, false
}

// timely reports whether all of the function's replicas may be replaced now.
func (r *resize) timely(status openfaas.Status) bool {
	steady := status.Replicas == status.AvailableReplicas
	if r.undoes {
		return steady || r.now-r.past.steadyAt >= undoPatience
	}
	// A redeploy can wake a function, and putting it back to zero could strand a request that came meanwhile.
	return steady && status.Replicas > 0 && !r.scaling && r.now-r.past.deployedAt >= redeploySpacing
}

// readBack puts back the replicas that a PUT took away, which even one that seemed to fail may have done.
// It checks that an accepted PUT has set the limits.
func (c Config) readBack(ctx context.Context, r *resize, replicas int, accepted bool) error {
	for wait := firstLook; ; wait *= 2 {
		status, err := c.Gateway.Status(ctx, r.listed.Name, r.listed.Namespace)
		if err != nil && !errors.Is(err, openfaas.ErrUnknownField) {
			return errors.Join(fmt.Errorf("reading it back: %w", err), c.restore(ctx, r.listed, replicas))
		}
		if replicas == 0 {
			r.started = status.Replicas
		}
		if status.Replicas < replicas {
			if err := c.restore(ctx, status, replicas); err != nil {
				return err
			}
		}
		if limits, _ := status.Limits.Parse(); limits == r.Limits || !accepted {
			return nil
		}
		if wait > lastLook {
			return errors.New("the gateway accepted the new limits but does not show them; does something else, such as GitOps, set them?")
		}
		time.Sleep(wait)
	}
}

func (c Config) restore(ctx context.Context, status openfaas.Status, replicas int) error {
	if replicas == 0 {
		return nil
	}
	if err := c.Gateway.Scale(ctx, status.Name, status.Namespace, replicas); err != nil {
		return fmt.Errorf("putting back its replicas: %w", err)
	}
	return nil
}
