package openfaas

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestQuantities(t *testing.T) {
	for given, want := range map[Resources]Limits{
		{}:                             {},
		{Memory: "128Mi", CPU: "100m"}: {128 << 20, 100},
		{Memory: "1.5Gi", CPU: "2"}:    {3 << 29, 2000},
		{Memory: "129e6", CPU: ".5"}:   {129e6, 500},
		{Memory: "40M"}:                {40e6, 0},
	} {
		if got, err := given.Parse(); err != nil || got != want {
			t.Errorf("%+v: got %+v, %v", given, got, err)
		}
	}
}

func TestValidateNamesTheCause(t *testing.T) {
	label := func(key, value string) Settings {
		return Settings{Labels: map[string]string{ScaleLabelPrefix + key: value}}
	}
	for want, settings := range map[string]Settings{
		`limits: memory "128m"`:          {Limits: &Resources{Memory: "128m"}},
		`limits: memory "128MB"`:         {Limits: &Resources{Memory: "128MB"}},
		`requests: cpu "-1"`:             {Requests: &Resources{CPU: "-1"}},
		`secret name "../key"`:           {Secrets: []string{"../key"}},
		`max_inflight is "few"`:          {EnvVars: map[string]string{"max_inflight": "few"}},
		`scale.max is "0"`:               label("max", "0"),
		`scale.zero is "maybe"`:          label("zero", "maybe"),
		`scale.zero-duration is "15"`:    label("zero-duration", "15"),
		`scale.target-proportion is "9"`: label("target-proportion", "9"),
		`above the max of 2`:             {Labels: map[string]string{ScaleLabelPrefix + "min": "3", ScaleLabelPrefix + "max": "2"}},
	} {
		settings.Image = "image"
		if err := (Deployment{Service: "f", Settings: settings}).Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestThePasswordGoesNowhereElse(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	gateway := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer gateway.Close()
	client, err := NewClient(gateway.URL, "hunter2")
	if err != nil {
		t.Fatal(err)
	}
	_, err = client.List(t.Context(), "")
	if refusal, ok := errors.AsType[*APIError](err); !ok || refusal.Code != http.StatusTemporaryRedirect {
		t.Errorf("got %v", err)
	}
	if _, err := NewClient("http://admin:hunter2@127.0.0.1", ""); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
