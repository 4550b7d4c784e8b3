package docker

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/harness/runtimes/runtimetest"
	"github.com/thaw/thaw/internal/need"
)

const manifestType = "application/vnd.docker.distribution.manifest.v2+json"

// serveRegistry serves manifests and blobs by their tag or digest, and returns its host and port.
func serveRegistry(t *testing.T, content map[string][]byte) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, found := content[r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:]]
		if !found && r.URL.Path != "/v2/" {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", manifestType)
		w.Header().Set("Content-Length", fmt.Sprint(len(body)))
		_, _ = w.Write(body)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestAbsentImageIsPulled(t *testing.T) {
	f := open(t)
	if !f.engine.native {
		need.Missing(t, "an engine that can reach a registry on this machine's loopback")
	}
	content := map[string][]byte{}
	add := func(blob []byte) string {
		digest := fmt.Sprintf("sha256:%x", sha256.Sum256(blob))
		content[digest] = blob
		return digest
	}
	packed, err := archive(map[string][]byte{"probe": f.probeBinary()}, 0o555)
	must(t, err)
	layer, err := io.ReadAll(packed)
	must(t, err)
	config := fmt.Appendf(nil, `{"os":"linux","architecture":%q,"config":{"Entrypoint":["/probe"],"Env":["origin=registry"]},
		"rootfs":{"type":"layers","diff_ids":[%q]}}`, f.engine.arch, add(layer))
	content["1"] = fmt.Appendf(nil, `{"schemaVersion":2,"mediaType":%q,
		"config":{"mediaType":"application/vnd.docker.container.image.v1+json","size":%d,"digest":%q},
		"layers":[{"mediaType":"application/vnd.docker.image.rootfs.diff.tar","size":%d,"digest":%q}]}`,
		manifestType, len(config), add(config), len(layer), add(layer))
	add(content["1"])

	spec := runtimes.Spec{Name: "pulled", Image: serveRegistry(t, content) + "/probe:1"}
	d := f.deploy(spec)
	f.removeImageLater(spec.Image)
	wantAnswer(t, d.Start(), "/env?origin", "registry")
}

func TestUpdateNoticesAnImageRebuiltUnderItsTag(t *testing.T) {
	f := open(t)
	d := f.deploy(f.probe("ENV build=1"))
	d.Start()
	must(t, d.Update(t.Context(), f.probe("ENV build=2")))
	wantAnswer(t, d.Await(runtimetest.Ready, 2), "/env?build", "2")
}

func TestBuiltinImageIsReusedAndNotRoot(t *testing.T) {
	first, second := open(t), open(t)
	made, err := first.launcher.Check(t.Context(), runtimetest.Hello())
	must(t, err)
	container := second.inspect(second.deploy(runtimetest.Hello()).Start().Replica)
	if container.Image != made || container.Config.User != "65532:65532" {
		t.Errorf("runs image %s as %q, want %s as 65532", container.Image, container.Config.User, made)
	}
}

func TestFailureInsideAProgressStream(t *testing.T) {
	stream := `{"status":"Downloading"}` + "\n" + `{"errorDetail":{"message":"no space left"},"error":"no space left"}`
	if err := finish(io.NopCloser(strings.NewReader(stream))); err == nil || err.Error() != "no space left" {
		t.Errorf("got %v", err)
	}
}
