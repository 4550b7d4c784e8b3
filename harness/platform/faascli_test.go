package platform

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/internal/need"
	"github.com/thaw/thaw/internal/openfaas"
)

const echoStack = `provider: {name: openfaas}
functions:
  echo:
    image: echo:1
    fprocess: ./handler
    environment: {max_inflight: "4"}
    secrets: [api-key]
    labels: {com.openfaas.scale.max: "3"}
    annotations: {topic: demo}
    limits: {memory: 128Mi, cpu: 500m}
    requests: {memory: 64Mi}
    readonly_root_filesystem: true
`

// echoSettings is what faas-cli sends for echoStack, after the name and image.
const echoSettings = `"envProcess":"./handler","envVars":{"max_inflight":"4"},"secrets":["api-key"],` +
	`"labels":{"com.openfaas.scale.max":"3"},"annotations":{"topic":"demo"},` +
	`"limits":{"memory":"128Mi","cpu":"500m"},"requests":{"memory":"64Mi"},"readOnlyRootFilesystem":true`

// TestWhatFaasCLISends replays requests recorded from faas-cli.
func TestWhatFaasCLISends(t *testing.T) {
	g := newRig(t, func(c *Config) { c.Version = "1.2.3" })
	const (
		deployment = `{"service":"echo","image":"echo:1",` + echoSettings + `}`
		status     = `{"name":"echo","image":"echo:1","namespace":"openfaas-fn",` + echoSettings + `,"replicas":1,"availableReplicas":1,`
		version    = `{"release":"1.2.3","sha":""}`
	)
	for _, step := range []struct {
		command, call, body string
		code                int
		answer              string
	}{
		{"login", "GET /system/functions", "", 200, "[]"},
		{"secret create", "POST /system/secrets", `{"name":"api-key","value":"old"}`, 202, ""},
		{"secret update", "PUT /system/secrets", `{"name":"api-key","value":"s3cret"}`, 202, ""},
		{"secret list", "GET /system/secrets", "", 200, `[{"name":"api-key","namespace":"openfaas-fn"}]`},
		{"deploy", "PUT /system/functions", deployment, 404, ""},
		{"deploy", "POST /system/functions", deployment, 202, ""},
		{"deploy again", "PUT /system/functions", deployment, 202, ""},
		{"deploy --replace", "DELETE /system/functions", `{"functionName":"echo"}`, 202, ""},
		{"deploy --replace", "POST /system/functions", deployment, 202, ""},
		{"ready", "GET /healthz", "", 200, ""},
		{"ready echo", "GET /system/function/echo?usage=1", "", 200, status + `"createdAt":"2030-01-01T00:00:00Z"`},
		{"invoke", "POST /function/echo.openfaas-fn?a=b", "hi\n", 200, "hi\n"},
		{"describe", "GET /system/function/echo?usage=1", "", 200, status},
		{"describe, list", "GET /system/functions", "", 200, "[" + status + `"invocationCount":1,`},
		{"namespace list", "GET /system/namespaces", "", 200, `["openfaas-fn"]`},
		{"remove", "DELETE /system/functions", `{"functionName":"echo"}`, 202, ""},
		{"list", "GET /system/functions", "", 200, "[]"},
		{"secret remove", "DELETE /system/secrets", `{"name":"api-key"}`, 202, ""},
		{"secret list", "GET /system/secrets", "", 200, "[]"},
		{"version", "GET /system/info", "", 200, `"provider":{"orchestration":"fake","provider":"thaw","version":` + version + `},"version":` + version},
	} {
		method, path, _ := strings.Cut(step.call, " ")
		request := g.request(t.Context(), method, path, strings.NewReader(step.body))
		request.Header.Set("User-Agent", "faas-cli/dev")
		if json.Valid([]byte(step.body)) {
			request.Header.Set("Content-Type", "application/json")
		} else if step.body != "" {
			request.Header.Set("Content-Type", "text/plain")
		}
		if got := g.do(request); got.code != step.code || !strings.Contains(got.body, step.answer) {
			t.Fatalf("%s, %s: got %d %s, want %d with %s", step.command, step.call, got.code, got.body, step.code, step.answer)
		}
		g.awaitQuiet()
	}

	want := runtimes.Spec{
		Name: "echo", Image: "echo:1", ReadOnlyRoot: true,
		Env:     map[string]string{"fprocess": "./handler", "max_inflight": "4"},
		Secrets: map[string][]byte{"api-key": []byte("s3cret")},
		Limits:  openfaas.Limits{MemoryBytes: 128 << 20, MilliCPU: 500},
	}
	if diff := cmp.Diff(want, g.specs["echo-1"]); diff != "" {
		t.Errorf("the replica's spec: %s", diff)
	}
}

func TestRealFaasCLI(t *testing.T) {
	program, err := exec.LookPath("faas-cli")
	if err != nil {
		need.Optional(t, "faas-cli on PATH")
	}
	g, dir := newRig(t), t.TempDir()
	for name, content := range map[string]string{"echo.yml": echoStack, "key.bin": "\xff\x00key"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, step := range []struct{ args, input, want string }{
		{"login --password-stdin", g.Password(), "credentials saved"},
		{"secret create api-key --from-file key.bin --trim=false", "", "Created: 202"},
		{"secret list", "", "api-key"},
		{"deploy -f echo.yml", "", "Deployed. 202"},
		{"deploy -f echo.yml", "", "Deployed. 202"},
		{"deploy -f echo.yml --replace --update=false", "", "Deployed. 202"},
		{"ready", "", "gateway is ready"},
		{"ready echo", "", "echo is ready"},
		{"invoke echo", "there and back", "there and back"},
		{"list --verbose", "", "echo:1"},
		{"describe echo", "", "max_inflight: 4"},
		{"remove echo", "", "Removing"},
		{"secret remove api-key", "", "Removed"},
		{"version --warn-update=false", "", "orchestration: fake"},
	} {
		command := exec.CommandContext(t.Context(), program, strings.Fields(step.args)...)
		command.Dir, command.Stdin = dir, strings.NewReader(step.input)
		command.Env = []string{"HOME=" + dir, "OPENFAAS_CONFIG=" + dir, "OPENFAAS_URL=" + g.URL()}
		if output, err := command.CombinedOutput(); err != nil || !strings.Contains(string(output), step.want) {
			t.Fatalf("faas-cli %s: %v, want %q in:\n%s", step.args, err, step.want, output)
		}
		g.awaitQuiet()
	}
	if got := string(g.specs["echo-1"].Secrets["api-key"]); got != "\xff\x00key" {
		t.Errorf("the binary secret arrived as %q", got)
	}
}
