// Package state keeps what agentd has learned on disk, as one file for each policy and function.
package state

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/thaw/thaw/agentd/loop"
	"github.com/thaw/thaw/internal/wholefile"
)

// Store is a loop.Store. It is safe for concurrent use.
type Store struct {
	root, dir string
	log       *slog.Logger
	lock      *flock.Flock

	// disk is held while files are replaced or moved. It is taken before mu.
	disk sync.Mutex

	mu      sync.Mutex
	pending queue
	// leftAlone holds the functions whose files must not be replaced.
	leftAlone map[string]bool
	health    Health

	wake, closing, closed chan struct{}
}

var _ loop.Store = (*Store)(nil)

// Health is how saving is going. Its counts are from the start of the run.
type Health struct {
	// Folder is empty if nothing is kept.
	Folder string `json:"folder,omitempty"`
	// Problem is why the last attempt to save failed.
	Problem      string    `json:"problem,omitempty"`
	SavedAt      time.Time `json:"saved_at,omitzero"`
	Pending      int       `json:"pending"`
	Writes       int64     `json:"writes"`
	FailedWrites int64     `json:"failed_writes"`
	// Dropped are the values that were given up unwritten.
	Dropped  int64 `json:"dropped"`
	SetAside int64 `json:"set_aside"`
	// LeftAlone are the functions that are not being saved, since their files are newer or cannot be read.
	LeftAlone int `json:"left_alone"`
}

// Open claims a folder, which it makes if need be, and keeps the policy's files in a folder under it.
func Open(root, policy string, log *slog.Logger) (*Store, error) {
	s := &Store{
		root: root, dir: filepath.Join(root, safeName(policy)), log: log, leftAlone: map[string]bool{}, health: Health{Folder: root},
		wake: make(chan struct{}, 1), closing: make(chan struct{}), closed: make(chan struct{}),
	}
	if err := s.prepare(); err != nil {
		return nil, fmt.Errorf("keeping state in %s: %w", root, err)
	}
	go s.write()
	return s, nil
}

func (s *Store) prepare() (err error) {
	if err := os.MkdirAll(s.root, 0o700); err != nil {
		return err
	}
	if s.lock, err = claim(s.root); err != nil {
		return err
	}
	removeTemporary(s.root)
	removeTemporary(s.dir)
	// What is on a full disk can be read, and there may be room later.
	if err := s.tryWriting(); err != nil && !isFull(err) {
		return errors.Join(err, s.lock.Close())
	}
	return nil
}

func (s *Store) tryWriting() error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	file, err := wholefile.Begin(s.path("trial"), wholefile.Private)
	if err != nil {
		return err
	}
	return file.Cleanup()
}

func (s *Store) path(function string) string { return filepath.Join(s.dir, safeName(function)+suffix) }

// Load gives the last value saved, whether or not it has reached the disk.
func (s *Store) Load(function string) (loop.Saved, bool) {
	s.mu.Lock()
	saved, found := s.pending.get(function)
	s.mu.Unlock()
	if found {
		return saved, true
	}
	content, err := read(s.path(function))
	if err == nil {
		saved, err = decode(content)
	}
	switch {
	case err == nil:
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.leftAlone, function)
	case errors.Is(err, errDamaged):
		s.Reject(function, err)
	case !errors.Is(err, fs.ErrNotExist):
		s.leaveAlone(function, err)
	}
	return saved, err == nil
}

// Save returns at once. The value's bytes must not be changed afterwards.
func (s *Store) Save(function string, saved loop.Saved) {
	if saved.DryRun != nil {
		saved.DryRun = new(*saved.DryRun)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending.put(record{function, saved})
	s.trim()
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Reject sets the function's file aside, and forgets any value that was to replace it.
func (s *Store) Reject(function string, cause error) {
	s.disk.Lock()
	defer s.disk.Unlock()
	s.mu.Lock()
	s.pending.remove(function)
	s.mu.Unlock()
	s.setAside(function, cause)
}

// setAside reports whether the function's file is out of the way. The disk must be held.
func (s *Store) setAside(function string, cause error) bool {
	path := s.path(function)
	aside := asideName(path)
	switch err := os.Rename(path, aside); {
	case errors.Is(err, fs.ErrNotExist):
		return true
	case err != nil:
		s.leaveAlone(function, fmt.Errorf("%w, and cannot be moved: %w", cause, err))
		return false
	}
	s.log.Warn("a state file cannot be used, and has been set aside", "function", function, "file", aside, "cause", cause)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.health.SetAside++
	return true
}

func (s *Store) leaveAlone(function string, cause error) {
	s.mu.Lock()
	known := s.leftAlone[function]
	s.leftAlone[function] = true
	s.mu.Unlock()
	if !known {
		s.log.Warn("a state file is left as it is, so its function is not being saved; move it away, or mend the cause and restart",
			"function", function, "file", s.path(function), "cause", cause)
	}
}

// Health never waits for the disk.
func (s *Store) Health() Health {
	s.mu.Lock()
	defer s.mu.Unlock()
	health := s.health
	health.Pending, health.LeftAlone = s.pending.order.Len(), len(s.leftAlone)
	return health
}

// Close writes what is pending, and gives up the folder.
func (s *Store) Close() error {
	close(s.closing)
	<-s.closed
	_ = s.lock.Close() // The lock ends with the process in any case.
	if health := s.Health(); health.Pending > 0 {
		return fmt.Errorf("saving state to %s: %s; the last files that were written are whole", s.root, health.Problem)
	}
	return nil
}
