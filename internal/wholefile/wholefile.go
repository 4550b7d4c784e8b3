// Package wholefile writes a file whole or not at all.
package wholefile

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// The permissions of a file: those that the umask leaves, or its owner's alone.
var (
	Usual   = renameio.WithPermissions(0o666)
	Private = renameio.WithStaticPermissions(0o600)
)

// Create fails with fs.ErrExist if the path is taken, even by a broken link.
func Create(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		os.Remove(path)
	}
	return err
}

// Begin opens a temporary file beside path, to take its place or be cleaned up.
func Begin(path string, permissions renameio.Option) (*renameio.PendingFile, error) {
	return renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), permissions)
}

// Replace puts what write writes at path, unless it fails.
func Replace(path string, permissions renameio.Option, write func(io.Writer) error) error {
	file, err := Begin(path, permissions)
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // It acts only after an error, which is the one to report.
	if err := write(file); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
