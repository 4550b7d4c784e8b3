package doctor

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/thaw/thaw/harness/remote"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/installation"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/plain"
)

func (e *examination) checkAccess(ctx context.Context) (reached bool) {
	namespace := openfaas.OrDefault(e.site.Namespaces)[0]
	var err error
	if e.visit, err = remote.Begin(ctx, e.site, namespace); err != nil {
		e.add("access", Fail, err.Error(), accessRemedy(err))
		return false
	}
	address, _ := url.Parse(e.site.URL)
	ip, _ := netip.ParseAddr(address.Hostname())
	switch {
	case address.Scheme == "https":
		e.add("access", OK, "The gateway's certificate is trusted, and it accepts the credentials.", "")
	case ip.IsLoopback() || address.Hostname() == "localhost":
		e.add("access", OK, "The gateway accepts the credentials.", "")
	default:
		e.add("access", Warn, "The gateway accepts the credentials, which travel unencrypted.", "Use https, unless you trust the network in between.")
	}
	return true
}

func accessRemedy(err error) string {
	const prefix = "Give the URL that comes before /system/info, with any path prefix."
	answer, answered := errors.AsType[*openfaas.APIError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, unreached := errors.AsType[*url.Error](err)
	switch {
	case untrusted:
		return "Give the certificate's authority with --ca-file, and use a host name that the certificate has."
	case unreached:
		return "Check the URL's scheme, host and port, and that the gateway can be reached from here."
	case !answered || answer.Code == http.StatusNotFound:
		return prefix
	case answer.Code == http.StatusUnauthorized || answer.Code == http.StatusForbidden:
		return "Give admin's password in " + cli.PasswordVariable + " or --password-file, or a bearer token in " + installation.TokenVariable + " or --token-file."
	case answer.Code/100 == 3:
		return "No redirect is followed, since it could carry the credentials elsewhere. Give the URL that it leads to."
	}
	return "Check that the gateway and its provider are running."
}

func (e *examination) checkNamespaces(ctx context.Context) (listed bool) {
	offered, unoffered := e.site.Gateway.Namespaces(ctx)
	wanted := slices.Clone(openfaas.OrDefault(e.site.Namespaces))
	for _, namespace := range wanted {
		if unoffered == nil && namespace != "" && !slices.Contains(offered, namespace) {
			e.add("namespaces", Fail, fmt.Sprintf("The installation has no functions' namespace %q.", namespace), "Give --namespace one of: "+strings.Join(offered, ", ")+".")
			return false
		}
		functions, err := e.site.Gateway.List(ctx, namespace)
		if _, partly := errors.AsType[*openfaas.UnreadableError](err); partly {
			e.add("namespaces", Warn, err.Error(), "")
		} else if err != nil {
			e.add("namespaces", Fail, "Functions cannot be listed: "+err.Error(), "Check that the credentials may list them, and that the gateway can reach its Prometheus, which a list needs.")
			return false
		}
		e.functions = append(e.functions, functions...)
	}
	if wanted[0] == "" && len(e.functions) > 0 {
		wanted[0] = e.functions[0].Namespace
	}
	wanted[0] = cmp.Or(wanted[0], openfaas.DefaultNamespace)
	finding := fmt.Sprintf("%s in %s.", plain.Plural(len(e.functions), "function"), strings.Join(wanted, ", "))
	others := slices.DeleteFunc(offered, func(namespace string) bool { return slices.Contains(wanted, namespace) })
	switch {
	case unoffered != nil:
		e.add("namespaces", Unknown, finding+" Whether there are other namespaces could not be read: "+unoffered.Error(), "")
	case len(others) > 0:
		e.add("namespaces", OK, finding+" agentd would not see "+strings.Join(others, ", ")+", unless each is given with --namespace.", "")
	default:
		e.add("namespaces", OK, finding, "")
	}
	return true
}
