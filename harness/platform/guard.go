package platform

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/url"

	"github.com/thaw/thaw/internal/openfaas"
)

// guard admits only programs on this machine that know the password.
func (p *Platform) guard(next http.Handler) http.Handler {
	// Digests have one length, so the comparison does not reveal the password's.
	digest := func(user, password string) [sha256.Size]byte { return sha256.Sum256([]byte(user + ":" + password)) }
	want := digest(openfaas.User, p.config.Password)

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A browser would add a password that it remembers to any page's request, and a function can
		// serve a page from this very origin. So browsers are refused before they are asked for one.
		if r.Header.Get("Origin") != "" || r.Header.Get("Sec-Fetch-Site") != "" {
			http.Error(w, "/system/ is not open to browsers: use faas-cli or curl", http.StatusForbidden)
			return
		}
		// A page whose own name was pointed at loopback may send neither header.
		if host := (&url.URL{Host: r.Host}).Hostname(); !isLoopback(host) {
			http.Error(w, "/system/ must be addressed as localhost or by a loopback address", http.StatusForbidden)
			return
		}
		user, password, _ := r.BasicAuth()
		if got := digest(user, password); subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
			w.Header().Set("WWW-Authenticate", `Basic realm="thaw"`)
			http.Error(w, "wrong or missing user or password", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}
