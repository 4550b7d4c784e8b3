package docker

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/gofrs/flock"

	"github.com/thaw/thaw/harness/builtin"
	"github.com/thaw/thaw/harness/runtimes"
)

var (
	builtinInstructions = []string{`ENTRYPOINT ["/thaw-function"]`, "USER 65532:65532", "ENV SSL_CERT_FILE=/certificates.pem"}
	// certificateBundles are where Debian, Fedora and macOS keep the roots that http-fetcher needs for HTTPS.
	certificateBundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"}
)

// imageName returns what the engine calls the spec's image, making the built-in one on first use.
func (l *launcher) imageName(ctx context.Context, spec runtimes.Spec) (string, error) {
	if spec.Image != builtin.Image {
		return spec.Image, nil
	}
	l.imageMu.Lock()
	defer l.imageMu.Unlock()
	if l.builtinImage == "" {
		name, err := l.makeBuiltinImage(ctx)
		if err != nil {
			return "", fmt.Errorf("making the built-in functions' image: %w", err)
		}
		l.builtinImage = name
	}
	return l.builtinImage, nil
}

// makeBuiltinImage tags the image by its content, so that later runs reuse it and never get a stale one.
func (l *launcher) makeBuiltinImage(ctx context.Context) (string, error) {
	path, err := builtin.Binary(ctx, "linux", l.engine.arch)
	if err != nil {
		return "", err
	}
	binary, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	var certificates []byte
	for _, path := range certificateBundles {
		if certificates, err = os.ReadFile(path); err == nil {
			break
		}
	}
	hash := sha256.Sum256(slices.Concat(binary, certificates, fmt.Append(nil, builtinInstructions)))
	repository, _, _ := strings.Cut(builtin.Image, ":")
	name := fmt.Sprintf("%s:%x", repository, hash[:8])

	// Two runs that imported at once would move the tag, and leave one image dangling.
	lock := flock.New(filepath.Join(filepath.Dir(l.run.prefix), "import"))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err = l.engine.ImageInspect(ctx, name); errdefs.IsNotFound(err) {
		files := map[string][]byte{"thaw-function": binary, "certificates.pem": certificates}
		err = l.engine.importImage(ctx, name, files, builtinInstructions)
	}
	return name, err
}
