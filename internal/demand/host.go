package demand

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/thaw/thaw/internal/access"
)

const (
	// lookUpEvery is in ticks.
	lookUpEvery   = 5
	mostAddresses = 64
)

// host is a URL that the user gave, whose name may stand for several replicas.
type host struct {
	url *url.URL
	// fixed says that there is nothing to look up.
	fixed  bool
	places []place
	// problem is why the last look-up failed. The places stay as they were.
	problem   error
	lookingUp *errand[lookUp]
	dueAt     int64
}

// place is an IP address to read, and the one to dial, which is empty to leave that to the URL.
type place struct{ ip, dial string }

type lookUp struct {
	places []place
	err    error
}

type resolver func(ctx context.Context, network, host string) ([]netip.Addr, error)

func newHost(address string) (*host, error) {
	address, query, _ := strings.Cut(address, "?")
	parsed, err := access.ParseURL(address, "the metrics'", "http://127.0.0.1:8082")
	if err != nil {
		return nil, err
	}
	if parsed.RawQuery = query; parsed.Path == "" {
		parsed.Path = "/metrics"
	}
	_, notIP := netip.ParseAddr(parsed.Hostname())
	// A proxy does its own looking up.
	proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: parsed})
	if notIP == nil || proxy != nil {
		return &host{url: parsed, fixed: true, places: []place{{ip: parsed.Hostname()}}}, nil
	}
	return &host{url: parsed}, nil
}

// key is the same for one page under two names.
func (h *host) key(at place) string {
	// One ingress may serve several gateways under their own names, but only on the web's usual ports.
	name := ""
	if h.url.Port() == "" {
		name = strings.ToLower(h.url.Hostname())
	}
	return net.JoinHostPort(at.ip, port(h.url)) + " " + name + h.url.RequestURI()
}

func (h *host) lookUp(ctx context.Context, resolve resolver) lookUp {
	addresses, err := resolve(ctx, "ip", h.url.Hostname())
	if err != nil {
		return lookUp{err: err}
	}
	for i := range addresses {
		addresses[i] = addresses[i].Unmap()
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	addresses = slices.Compact(addresses)
	// A replica has an address in each family, and may listen on only one, as with localhost.
	if v6 := slices.IndexFunc(addresses, netip.Addr.Is6); v6 == 1 && len(addresses) == 2 {
		return lookUp{places: []place{{ip: addresses[0].String()}}}
	} else if v6 > 0 {
		addresses = addresses[:v6]
	}
	if len(addresses) == 0 || len(addresses) > mostAddresses {
		return lookUp{err: fmt.Errorf("its host has %d addresses: want from 1 to %d", len(addresses), mostAddresses)}
	}
	places := make([]place, len(addresses))
	for i, address := range addresses {
		places[i] = place{address.String(), address.String()}
	}
	return lookUp{places: places}
}
