package openfaastest

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/thaw/thaw/internal/openfaas"
)

// A gateway looks this often for a ready replica, and after so many looks forwards the request regardless.
const (
	wakePoll  = 100 * time.Millisecond
	wakePolls = 1000
)

// invoke answers for the function. As on a real gateway, the metrics and X-Start-Time begin after any cold wait.
func (g *Gateway) invoke(w http.ResponseWriter, r *http.Request) {
	name, _, _ := strings.Cut(r.PathValue("target"), "/")
	key := qualify(name)
	if !g.options.NoScaleFromZero && !g.wake(r, key) {
		http.Error(w, "error finding function "+key, http.StatusNotFound)
		return
	}
	began := time.Now()
	w.Header().Set("X-Call-Id", rand.Text())
	w.Header().Set("X-Start-Time", strconv.FormatInt(began.Add(g.options.Skew).UnixNano(), 10))
	w.Header().Set("X-Served-By", map[bool]string{true: "openfaas-ce/", false: "openfaas-pro/"}[g.edition.free()]+release)

	var f *Function
	var ready bool
	var restarts int
	g.locked(func() {
		if f, restarts = g.functions[key], g.restarts; f != nil {
			ready, f.calledAt = f.Ready > 0, began
			f.InFlight++
		}
	})
	if ready {
		g.pause(r, g.options.Work)
	}
	took := time.Since(began).Seconds()
	g.locked(func() {
		if f == nil || restarts != g.restarts {
			return
		}
		f.InFlight, f.Seconds, f.calledAt = f.InFlight-1, f.Seconds+took, time.Now()
		if ready {
			f.Served++
		} else {
			f.Failed++
		}
	})
	if !ready {
		w.Header().Set("X-OpenFaaS-Internal", "proxy")
		http.Error(w, "No endpoints available for: "+key, http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("X-Duration-Seconds", fmt.Sprintf("%f", took))
	fmt.Fprintln(w, "ok")
}

// wake holds a request until the function has a ready replica. It reports whether the function could be looked up.
func (g *Gateway) wake(r *http.Request, key string) (found bool) {
	for polls := range wakePolls {
		var ready bool
		g.locked(func() {
			f := g.functions[key]
			// A factor of 0 makes this gateway's lookup fail.
			if found = f != nil && (!g.edition.free() || f.Labels[openfaas.ScaleLabelPrefix+"factor"] != "0"); !found {
				return
			}
			if ready = f.Ready > 0; ready || polls > 0 {
				return
			}
			f.ColdStarts++
			if f.calledAt = time.Now(); f.Replicas == 0 {
				scaling, _ := f.PlatformScaling()
				f.Replicas = scaling.Min
			}
		})
		if !found || ready || !g.pause(r, wakePoll) {
			break
		}
	}
	return found
}

// pause reports false if the caller or the test has gone.
func (g *Gateway) pause(r *http.Request, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-r.Context().Done():
	case <-g.closing.Done():
	}
	return false
}
