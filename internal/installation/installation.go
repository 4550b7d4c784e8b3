// Package installation is how a command is told where an OpenFaaS is and how to get in.
package installation

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/thaw/thaw/internal/access"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/demand"
	"github.com/thaw/thaw/internal/history"
	"github.com/thaw/thaw/internal/openfaas"
)

// TokenVariable holds a bearer token for the gateway.
const TokenVariable = "OPENFAAS_TOKEN"

// invokerConnections are kept idle, so that a burst of calls does not pay for new ones.
const invokerConnections = 1024

// Flags are the same for agentd, thaw eval and thaw doctor.
type Flags struct {
	Gateway, Prometheus                         string
	Metrics, Namespaces, Matchers               []string
	PasswordFile, TokenFile, CAFile             string
	PrometheusPasswordFile, PrometheusTokenFile string
}

// Register adds the flags to a command's.
func (f *Flags) Register(set *pflag.FlagSet) {
	set.StringVar(&f.Gateway, "gateway", "", "the gateway's `URL`")
	set.StringArrayVar(&f.Metrics, "metrics", nil, "the `URL` of the gateway's metrics; repeat it for each replica")
	set.StringVar(&f.Prometheus, "prometheus", "", "the `URL` of a Prometheus that scrapes the gateway")
	set.StringArrayVar(&f.Matchers, "match", nil, "read only Prometheus's series with this `LABEL`, such as 'job=\"gateway\"'; may be repeated")
	set.StringArrayVar(&f.Namespaces, "namespace", nil, "the functions' `NAMESPACE`, if not the default")
	set.StringVar(&f.PasswordFile, "password-file", "", "read the gateway's password from this `FILE`, not from "+cli.PasswordVariable)
	set.StringVar(&f.TokenFile, "token-file", "", "read the gateway's bearer token from this `FILE`, not from "+TokenVariable)
	set.StringVar(&f.CAFile, "ca-file", "", "also trust the certificate authorities in this PEM `FILE`")
	set.StringVar(&f.PrometheusPasswordFile, "prometheus-password-file", "", "read the password of "+history.UserVariable+" from this `FILE`, not from "+history.PasswordVariable)
	set.StringVar(&f.PrometheusTokenFile, "prometheus-token-file", "", "read Prometheus's bearer token from this `FILE`, not from "+history.TokenVariable)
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
	// Of pages and Prometheus it reads the pages, which have no lag.
	NewDemand func() demand.Source
	// Prometheus is nil unless one was named.
	Prometheus *history.Client
	// Matchers choose the gateway's series in Prometheus, for a history.Request.
	Matchers []string
}

// Open checks the flags and reads the files that they name. It makes no connection.
func (f *Flags) Open() (*Installation, error) {
	roots, badRoots := access.Roots(f.CAFile)
	site := &Installation{Invoker: access.NewTransport(roots), Matchers: f.Matchers}
	// Load goes to the gateway alone, and a connection for each call keeps one from queueing behind another.
	site.Invoker.Proxy, site.Invoker.ForceAttemptHTTP2, site.Invoker.MaxIdleConnsPerHost = nil, false, invokerConnections
	err := errors.Join(badRoots, f.openGateway(site, roots), f.addNamespaces(site), f.openPrometheus(site, roots), f.openPages(site, roots))
	return site, err
}

func (f *Flags) openGateway(site *Installation, roots *x509.CertPool) (err error) {
	credentials, badLogin := access.Login{
		User: openfaas.User, PasswordFile: f.PasswordFile, PasswordVariable: cli.PasswordVariable,
		TokenFile: f.TokenFile, TokenVariable: TokenVariable,
	}.Read()
	if site.Gateway, err = openfaas.NewClientThrough(f.Gateway, access.NewClient(roots, credentials)); err == nil {
		site.URL = site.Gateway.URL()
	}
	return errors.Join(about("--gateway", err), about("the gateway's credentials", badLogin))
}

func (f *Flags) addNamespaces(site *Installation) error {
	for _, list := range f.Namespaces {
		for name := range strings.SplitSeq(list, ",") {
			name = strings.TrimSpace(name)
			if err := openfaas.CheckName(name); err != nil {
				return about("--namespace", err)
			}
			if !slices.Contains(site.Namespaces, name) {
				site.Namespaces = append(site.Namespaces, name)
			}
		}
	}
	return nil
}

func (f *Flags) openPrometheus(site *Installation, roots *x509.CertPool) (err error) {
	if f.Prometheus == "" {
		if len(f.Matchers) > 0 || f.PrometheusPasswordFile != "" || f.PrometheusTokenFile != "" {
			return errors.New("--match, --prometheus-password-file and --prometheus-token-file need --prometheus")
		}
		return nil
	}
	credentials, badLogin := history.Login(f.PrometheusPasswordFile, f.PrometheusTokenFile).Read()
	site.Prometheus, err = history.NewClient(f.Prometheus, access.NewClient(roots, credentials))
	live, badMatch := site.Prometheus.Live(f.Matchers)
	site.NewDemand = func() demand.Source { return demand.NewPrometheus(live) }
	return errors.Join(about("--prometheus", err), about("Prometheus's credentials", badLogin), about("--match", badMatch))
}

func (f *Flags) openPages(site *Installation, roots *x509.CertPool) error {
	if len(f.Metrics) == 0 {
		return nil
	}
	addresses := slices.Clone(f.Metrics)
	site.NewDemand = func() demand.Source {
		pages, _ := demand.NewPages(addresses, roots)
		return pages
	}
	_, err := demand.NewPages(addresses, roots)
	return about("--metrics", err)
}

func about(setting string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", setting, err)
}
