package model

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/thaw/thaw/internal/wholefile"
)

// ErrInUse says that a Keeper holds the file, and would soon write over anything else saved there.
var ErrInUse = errors.New("a running agentd saves its model there; stop it, or use a copy of the file")

// lockSuffix names a file beside the model. The model's own cannot be locked, since each save replaces it.
const lockSuffix = ".lock"

// Write replaces a model's file whole or not at all. It keeps the file's permissions, and follows a link.
func Write(path string, content []byte) error {
	return unlessKept(path, func(file string) error { return replace(file, content) })
}

// Check fails if Write would, and changes nothing. It returns the one name that the file has, however it is reached.
func Check(path string) (name string, err error) {
	err = unlessKept(path, func(file string) error {
		pending, err := wholefile.Begin(file, wholefile.Private)
		if err != nil {
			return err
		}
		name = file
		return pending.Cleanup()
	})
	return name, err
}

func unlessKept(path string, use func(file string) error) error {
	file, err := resolve(path)
	if err != nil {
		return notSaved(path, err)
	}
	// Only a Keeper creates the lock's file, so that other writers leave nothing behind.
	lock := flock.New(file+lockSuffix, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	if free, err := lock.TryRLock(); err == nil && !free {
		return notSaved(path, ErrInUse)
	}
	return notSaved(path, use(file))
}

func replace(file string, content []byte) error {
	return renameio.WriteFile(file, content, 0o644, renameio.WithTempDir(filepath.Dir(file)))
}

// resolve follows links to a regular file, which need not exist yet, and must be writable if it does.
func resolve(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err == nil && !info.Mode().IsRegular():
		return "", errors.New("it is not a regular file")
	case err == nil:
		// A rename would replace a file that its owner has made read-only.
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return "", err
		}
		_ = file.Close() // Nothing was written.
		return canonical(path)
	case !errors.Is(err, fs.ErrNotExist):
		return "", err
	}
	dir, err := canonical(filepath.Dir(path))
	if err != nil {
		return "", err
	}
	if target, err := os.Readlink(path); err == nil {
		if !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		return resolve(target)
	}
	return filepath.Join(dir, filepath.Base(path)), nil
}

func canonical(path string) (string, error) {
	if !filepath.IsAbs(path) {
		// Joining would take out a ".." before the links that lead to it had been followed.
		dir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = dir + string(filepath.Separator) + path
	}
	return filepath.EvalSymlinks(path)
}

func notSaved(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("saving the model to %s: %w", path, err)
}
