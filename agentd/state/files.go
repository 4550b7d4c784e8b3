package state

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/thaw/thaw/internal/wholefile"
)

const (
	suffix   = ".state"
	lockName = "agentd.lock"
	// longestName leaves room for suffixes where a name may have only 143 bytes.
	longestName = 80
)

// ErrInUse says that a folder is locked.
var ErrInUse = errors.New("a running agentd keeps its state there; stop it, or give this one another --state")

var (
	unsafeInName = regexp.MustCompile(`^\.|[^a-z0-9._-]`)
	temporary    = regexp.MustCompile(`^\.(.+\` + suffix + `|` + regexp.QuoteMeta(originName) + `)\d+$`)
)

// safeName gives each text a name of its own, even where letter case is ignored. A usual one is kept as it is.
func safeName(text string) string {
	name := unsafeInName.ReplaceAllString(strings.ToLower(text), "_")
	if name == text && name != "" && len(name) <= longestName {
		return name
	}
	digest := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%.*s~%x", longestName-25, name, digest[:12])
}

// claim locks a folder. The kernel ends the lock with the process, so none is ever stale.
func claim(dir string) (*flock.Flock, error) {
	// NFS locks only a file that is open for writing.
	lock := flock.New(filepath.Join(dir, lockName), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o600))
	claimed, err := lock.TryLock()
	if err == nil && !claimed {
		err = ErrInUse
	}
	return lock, err
}

func read(path string) ([]byte, error) {
	// Opening a pipe would otherwise wait for ever.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, largest))
}

func replace(path string, content []byte) error {
	return wholefile.Replace(path, wholefile.Private, func(file io.Writer) error {
		_, err := file.Write(content)
		return err
	})
}

// syncFolder makes renames outlast a loss of power.
func syncFolder(dir string) {
	if folder, err := os.Open(dir); err == nil {
		_ = folder.Sync() // Some file systems cannot, and the files are whole either way.
		_ = folder.Close()
	}
}

func asideName(path string) string {
	return path + ".aside-" + time.Now().UTC().Format("20060102T150405Z") + "-" + rand.Text()[:8]
}

// removeTemporary clears away what a crash left. The folder must be claimed.
func removeTemporary(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if temporary.MatchString(entry.Name()) {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // One that stays does no harm.
		}
	}
}

func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }
