package service

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/google/go-cmp/cmp"

	"github.com/thaw/thaw/harness/store/storetest"
)

// described forbids fields that the description lacks. The file itself allows them, so that they can be added.
var described = sync.OnceValues(func() (*openapi3.T, error) {
	document, err := openapi3.NewLoader().LoadFromData(description)
	if err != nil {
		return nil, err
	}
	for _, schema := range document.Components.Schemas {
		if len(schema.Value.Properties) > 0 {
			schema.Value.WithoutAdditionalProperties()
		}
	}
	return document, nil
})

var idSegment = regexp.MustCompile(`^(/v1/\w+)/[^/]+`)

func checkDescribed(t *testing.T, request *http.Request, got answer) {
	t.Helper()
	document, err := described()
	must(t, err)
	path := document.Paths.Value(idSegment.ReplaceAllString(request.URL.Path, "$1/{id}"))
	if path == nil || path.GetOperation(request.Method) == nil {
		if got.status != http.StatusNotFound && got.status != http.StatusMethodNotAllowed {
			t.Errorf("%s %s is not described, and got %d", request.Method, request.URL, got.status)
		}
		return
	}
	operation := path.GetOperation(request.Method)
	if operation.Responses.Status(got.status) == nil && !slices.Contains([]int{401, 403, 408, 500, 503}, got.status) {
		t.Errorf("%s does not list %d", operation.OperationID, got.status)
	}
	err = openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: &routers.Route{Spec: document, Operation: operation}},
		Status:                 got.status, Header: got.header, Body: io.NopCloser(strings.NewReader(got.body)),
	})
	if err != nil {
		t.Errorf("%s: %v", operation.OperationID, err)
	}
}

func TestTheDescriptionIsValidAndHasTheRealRoutes(t *testing.T) {
	r := newRig(t, storetest.SQLite(t), "")
	document, err := openapi3.NewLoader().LoadFromData([]byte(r.want(200, "GET /openapi.yaml", "").body))
	must(t, err)
	must(t, document.Validate(t.Context()))
	want, got := map[string][]string{}, map[string][]string{}
	for path, methods := range new(service).routes() {
		want[path] = slices.Sorted(maps.Keys(methods))
	}
	for path, item := range document.Paths.Map() {
		got[path] = slices.Sorted(maps.Keys(item.Operations()))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}

	example, err := json.Marshal(document.Components.Schemas["Plan"].Value.Example)
	must(t, err)
	_, err = parsePlan(example)
	must(t, err)
}
