package openfaastest

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/testkit"
)

func send(t *testing.T, g *Gateway, call, body string) (code int, text string) {
	t.Helper()
	method, path, _ := strings.Cut(call, " ")
	request, _ := http.NewRequestWithContext(t.Context(), method, g.URL+path, strings.NewReader(body))
	request.SetBasicAuth(openfaas.User, Password)
	response, err := g.Client().Do(request)
	if err != nil {
		t.Error(err)
		return 0, ""
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(answer)
}

func TestEachEditionsAnswers(t *testing.T) {
	const shop, scale = `{"service": "shop", "image": "shop"}`, "POST /system/scale-function/shop"
	steps := []struct {
		call, body string
		// codes are Community Edition's, Standard's and faasd's.
		codes [3]int
	}{
		{scale, `{"serviceName": "shop", "replicas": 1}`, [3]int{500, 404, 404}},
		{Update, shop, [3]int{404, 404, 404}},
		{Create, shop, [3]int{202, 202, 200}},
		{Create, shop, [3]int{500, 500, 400}},
		{scale, `{"serviceName": "shop", "replicas": 0}`, [3]int{202, 202, 400}},
		{Update, `{"service": "shop", "image": "absent"}`, [3]int{200, 202, 400}},
		{Create, `{"service": "a", "image": "absent"}`, [3]int{400, 202, 400}},
		{Create, `{"service": "b", "image": "b", "labels": {"com.openfaas.scale.zero": "true"}}`, [3]int{400, 202, 200}},
		{Create, `{"service": "c", "image": "c", "secrets": ["key"]}`, [3]int{400, 400, 400}},
		{CreateSecret, `{"name": "key"}`, [3]int{202, 202, 200}},
		{Create, `{"service": "c", "image": "c", "secrets": ["key"], "labels": {"com.openfaas.scale.factor": "0"}}`, [3]int{202, 202, 200}},
		{"GET /function/c", "", [3]int{404, 200, 404}},
		{DeleteSecret, `{"name": "key"}`, [3]int{202, 202, 200}},
		{Delete, `{"functionName": "shop"}`, [3]int{202, 202, 200}},
		{Delete, `{"functionName": "shop"}`, [3]int{404, 404, 404}},
		{"GET /function/shop", "", [3]int{404, 404, 404}},
	}
	for i, edition := range []Edition{Community, Standard, Faasd} {
		g := StartWith(t, edition, Options{StartUp: time.Millisecond, Unpullable: []string{"absent"}})
		for _, step := range steps {
			if code, text := send(t, g, step.call, step.body); code != step.codes[i] {
				t.Errorf("%s: %s %s: got %d %s", edition.Name, step.call, step.body, code, text)
			}
		}
		for len(g.Names()) < 15 {
			g.Deploy(openfaas.Deployment{Service: fmt.Sprint("f", len(g.Names()))})
		}
		if code, _ := send(t, g, Create, shop); code != [3]int{400, 202, 400}[i] {
			t.Errorf("%s: the 16th function got %d", edition.Name, code)
		}
	}
}

func TestARequestIsInNoMetricWhileItWaitsOrAfterARestart(t *testing.T) {
	g := Start(t, Standard)
	g.Deploy(openfaas.Deployment{Service: "shop", Settings: openfaas.Settings{Namespace: "staging"}})
	send(t, g, "POST /system/scale-function/shop?namespace=staging", `{"replicas": 0}`)
	counted := func() bool {
		_, page := send(t, g, Metrics, "")
		return strings.Contains(page, openfaas.MetricStarted+`{function_name="shop.staging"}`)
	}
	answered := make(chan int)
	go func() {
		code, _ := send(t, g, "GET /function/shop.staging/path", "")
		answered <- code
	}()
	testkit.Await(t, "the call wakes the function", func() bool { return g.Function("shop.staging").Replicas > 0 })
	waiting := counted()
	g.Change("shop.staging", func(f *Function) { f.Ready = 1 })
	code, served := <-answered, counted()
	if g.Restart(); waiting || code != http.StatusOK || !served || counted() {
		t.Errorf("it got %d, and was counted: %t while waiting, %t when served, %t after a restart", code, waiting, served, counted())
	}
}
