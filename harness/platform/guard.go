package platform

import (
	"net/http"

	"github.com/thaw/thaw/internal/guard"
	"github.com/thaw/thaw/internal/openfaas"
)

// guard admits only programs on this machine that know the password.
func (p *Platform) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A browser would add a password that it remembers to any page's request, and a function can
		// serve a page from this very origin. So browsers are refused before they are asked for one.
		if err := guard.LocalProgram(r); err != nil {
			http.Error(w, "/system/ "+err.Error(), http.StatusForbidden)
			return
		}
		if user, password, _ := r.BasicAuth(); !guard.Matches(user+":"+password, openfaas.User+":"+p.config.Password) {
			w.Header().Set("WWW-Authenticate", `Basic realm="thaw"`)
			http.Error(w, "wrong or missing user or password", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}
