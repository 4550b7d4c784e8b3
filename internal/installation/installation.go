// Package installation is how a command is told where an OpenFaaS is and how to get in.
package installation

import (
	"errors"
	"net/http"

	"github.com/spf13/pflag"

	"github.com/thaw/thaw/internal/access"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/demand"
	"github.com/thaw/thaw/internal/history"
	"github.com/thaw/thaw/internal/openfaas"
)

// Flags are the same for agentd, thaw eval and thaw doctor.
type Flags struct {
	Gateway, Prometheus string
	Metrics, Namespaces []string
	PasswordFile        string
}

// Register adds the flags to a command's.
func (f *Flags) Register(set *pflag.FlagSet) {
	set.StringVar(&f.Gateway, "gateway", "", "the gateway's `URL`")
	set.StringArrayVar(&f.Metrics, "metrics", nil, "the `URL` of the gateway's metrics; repeat it for each replica")
	set.StringVar(&f.Prometheus, "prometheus", "", "read the metrics from the Prometheus at this `URL`")
	set.StringArrayVar(&f.Namespaces, "namespace", nil, "the functions' `NAMESPACE`, if not the default")
	set.StringVar(&f.PasswordFile, "password-file", "", "read the gateway's password from this `FILE`, not from "+cli.PasswordVariable)
}

// Installation is an OpenFaaS that has been described, and not yet called.
type Installation struct {
	// URL is the gateway's, with any path prefix and no trailing slash. It holds no credentials.
	URL     string
	Gateway *openfaas.Client
	// Invoker carries calls to functions. It trusts what Gateway trusts, and adds no credentials.
	Invoker    *http.Transport
	Namespaces []string
	// NewDemand makes a reader of the metrics with a starting point of its own. It is nil if none were named.
	NewDemand func() demand.Source
	// Prometheus is nil unless one was named.
	Prometheus *history.Client
}

// Open checks the flags and reads the files that they name. It makes no connection.
func (f *Flags) Open() (*Installation, error) {
	password, badPassword := cli.Password(f.PasswordFile)
	gateway, badGateway := openfaas.NewClient(f.Gateway, password)
	site := &Installation{URL: f.Gateway, Gateway: gateway, Invoker: &http.Transport{}, Namespaces: f.Namespaces}
	var badMetrics, badPrometheus error
	if len(f.Metrics) > 0 {
		_, badMetrics = demand.NewPage(f.Metrics[0])
		site.NewDemand = func() demand.Source {
			page, _ := demand.NewPage(f.Metrics[0])
			return page
		}
	}
	if f.Prometheus != "" {
		site.Prometheus, badPrometheus = history.NewClient(f.Prometheus, access.NewClient(nil, nil))
	}
	return site, errors.Join(badPassword, badGateway, badMetrics, badPrometheus)
}
