package builtin

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/thaw/thaw"
)

// ShippedName is what a release calls the functions' binary for a target. The name follows from the source,
// so that one which another release left behind is never run.
func ShippedName(goos, goarch string) (string, error) {
	source, err := fs.Sub(thaw.Functions, "functions")
	if err != nil {
		return "", err
	}
	key, err := cacheKey(source, goos, goarch)
	return shippedName(goos, goarch, key), err
}

func shippedName(goos, goarch, key string) string {
	return fmt.Sprintf("%s-%s-%s-%.8s", program, goos, goarch, key)
}

// shipped looks beside the running program, wherever a link to it may be.
func shipped(name string) (path string, found bool) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	path = filepath.Join(filepath.Dir(self), name)
	return path, err == nil && exists(path)
}
