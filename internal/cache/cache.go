// Package cache locates Thaw's folder in the user's cache.
package cache

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// Path is where something of this name is kept. Neither it nor its folder need exist.
func Path(name string) (string, error) {
	folder, err := os.UserCacheDir()
	if err != nil {
		return "", Unwritable(err)
	}
	return filepath.Join(folder, "thaw", name), nil
}

// Unwritable adds the remedy to a failure to write there.
func Unwritable(err error) error {
	variable := "XDG_CACHE_HOME"
	if runtime.GOOS == "darwin" {
		variable = "HOME"
	}
	return fmt.Errorf("the cache folder cannot be written (%w); set %s to a folder that can", err, variable)
}
