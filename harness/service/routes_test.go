package service

import (
	"net/http"
	"strings"
	"testing"

	"github.com/thaw/thaw/harness/store/storetest"
)

const token = "not-a-real-token-at-all"

// everyCall has each route but the health check.
func everyCall() (calls []string) {
	for path, methods := range new(service).routes() {
		for method := range methods {
			if path != healthPath {
				calls = append(calls, method+" "+strings.Replace(path, "{id}", "1", 1))
			}
		}
	}
	return calls
}

func TestATokenGuardsAllButHealth(t *testing.T) {
	r := newRig(t, storetest.SQLite(t), token)
	for _, wrong := range []string{"", "Bearer", token, "Basic " + token, "Bearer " + token[1:], "Bearer " + token + "x"} {
		r.header.Set("Authorization", wrong)
		for _, call := range everyCall() {
			r.want(401, call, "")
		}
		r.want(200, "GET "+healthPath, "")
	}
	r.header = http.Header{"Authorization": {"bearer " + token}, "Host": {"gateway.test"}}
	r.want(200, "GET /v1/traces", "")
}

func TestWithoutATokenNoWebPageIsServed(t *testing.T) {
	r := newRig(t, storetest.SQLite(t), "")
	for name, value := range map[string]string{"Origin": "null", "Sec-Fetch-Site": "cross-site", "Host": "rebound.test"} {
		r.header = http.Header{name: {value}}
		for _, call := range everyCall() {
			r.want(403, call, "")
		}
	}
}

func TestOnlyLoopbackNeedsNoToken(t *testing.T) {
	for address, open := range map[string]bool{"127.0.0.1:0": true, "[::1]:1": true, "localhost:1": true, ":1": false, "0.0.0.0:1": false, "host.test:1": false} {
		if (CheckListen(address, "") == nil) != open || (CheckListen(address, "short") == nil) != open || CheckListen(address, token) != nil {
			t.Errorf("%s is judged wrongly", address)
		}
	}
	if CheckListen("8090", token) == nil || CheckListen(":1", token+"\n") == nil {
		t.Error("a bad address or token was taken")
	}
}

func TestAWrongPathIsNeverRedirected(t *testing.T) {
	r := newRig(t, storetest.SQLite(t), "")
	for _, path := range []string{"/", "//v1/traces", "/v1/traces/", "/_/health/../../v1/traces"} {
		r.want(404, "GET "+path, "", "openapi.yaml")
	}
	if got := r.want(405, "PUT /v1/traces", ""); got.header.Get("Allow") != "GET, POST" {
		t.Errorf("got %v", got.header)
	}
	for _, path := range []string{"traces/x", "traces/0", "trainings/99999999999/policy", "trainings?before="} {
		r.want(400, "GET /v1/"+path, "", "is not an id")
	}
}

func TestADatabaseThatFailsIsNotDescribedToCallers(t *testing.T) {
	r := newRig(t, storetest.SQLite(t), "")
	r.store.Close()
	r.want(500, "GET /v1/traces", "", "its log has the cause")
}
