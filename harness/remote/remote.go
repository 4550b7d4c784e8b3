// Package remote is how Thaw behaves as a guest on an OpenFaaS that other people use: it deploys under names
// of its own, touches nothing else, and finds out by trial what the installation does.
package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/thaw/thaw/internal/clock"
	"github.com/thaw/thaw/internal/installation"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/plain"
)

const (
	idLength = 8
	// patience is how long a call is tried again after failures that may pass.
	patience = 5 * time.Minute
	// pause is the time between such tries, and between looks at something awaited.
	pause = 250 * time.Millisecond
)

// Visit is one run's use of an installation. It is not safe for concurrent use.
type Visit struct {
	*installation.Installation
	Provider openfaas.Provider
	// Namespace is empty for the installation's default.
	Namespace string
	// ID is random, and part of the name of every function that the run deploys.
	ID string

	batches int
}

// Begin asks what the installation is. It changes nothing.
func Begin(ctx context.Context, site *installation.Installation, namespace string) (*Visit, error) {
	provider, err := site.Gateway.Provider(ctx)
	if err == nil && provider.Name == "" {
		err = errors.New("GET /system/info names no provider, so this is not an OpenFaaS gateway")
	}
	return &Visit{Installation: site, Provider: provider, Namespace: namespace, ID: strings.ToLower(rand.Text()[:idLength])}, err
}

func prefixOf(id string) string { return "thaw-" + id + "-" }

// RemovalCommand removes what a run left behind. It must not call faas-cli remove with no name, as plain xargs would
// when nothing is left: that removes every function of the working folder's stack.yml.
func RemovalCommand(gateway, namespace, id string) string {
	// Without the slash, faas-cli takes its default URL for no choice, and prefers OPENFAAS_URL.
	where := "--gateway " + plain.ShellWord(gateway+"/")
	if namespace != "" {
		where += " --namespace " + plain.ShellWord(namespace)
	}
	return fmt.Sprintf("faas-cli list -q %[1]s | grep %[2]s | xargs -I @ faas-cli remove @ %[1]s", where, plain.ShellWord("^"+prefixOf(id)))
}

// IfKilled tells the user, before anything is deployed, how to clean up after a run that could not.
func (v *Visit) IfKilled() string {
	return fmt.Sprintf("Its functions are named %s* and removed at the end. If it is killed first, run:\n  %s",
		prefixOf(v.ID), RemovalCommand(v.URL, v.Namespace, v.ID))
}

// list overlooks other people's functions that cannot be read.
func (v *Visit) list(ctx context.Context) ([]openfaas.Status, error) {
	functions, err := v.Gateway.List(ctx, v.Namespace)
	if _, partly := errors.AsType[*openfaas.UnreadableError](err); partly {
		err = nil
	}
	return functions, err
}

// refused reports an answer that trying again would not change.
func refused(err error) bool {
	code := openfaas.CodeOf(err)
	return code != 0 && code < 500 && code != http.StatusTooManyRequests && code != http.StatusRequestTimeout
}

// retry calls until it succeeds or is refused, for a limited time, and returns the last error.
func retry(ctx context.Context, call func() error) error {
	deadline := time.Now().Add(patience)
	for wait := pause; ; wait = min(2*wait, 20*pause) {
		err := call()
		if err == nil || refused(err) || time.Now().After(deadline) || !clock.Sleep(ctx, wait) {
			return err
		}
	}
}

// outlast returns a context that ends some time after ctx does.
func outlast(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return lasting, func() {
		stop()
		cancel()
	}
}
