package state

import (
	"cmp"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"sync"
	"time"
)

const (
	// together is how many files are written at once, so that they share the wait for the disk.
	together   = 16
	retryEvery = 5 * time.Second
	// mostPending has room for every function at a stop.
	mostPending = 512 << 20
)

// mostStuck is the bytes that are held while saves fail.
var mostStuck = 32 << 20

// errLeftAlone is no failure of the disk, and trying again would not help.
var errLeftAlone = errors.New("the file is left alone")

// write runs until the store is closed.
func (s *Store) write() {
	defer close(s.closed)
	packer, pruning := gzip.NewWriter(nil), pruner{dir: s.dir}
	wake, retry := s.wake, (<-chan time.Time)(nil)
	for {
		select {
		case <-wake:
		case <-retry:
		case <-s.closing:
			s.flush(packer)
			return
		}
		if s.flush(packer) {
			wake, retry = s.wake, nil
			s.prune(&pruning)
		} else {
			wake, retry = nil, time.After(retryEvery)
		}
	}
}

// flush tries what is pending, until a whole batch fails. It logs the first of a run of failures, and their end.
func (s *Store) flush(packer *gzip.Writer) bool {
	var problem error
	for left := s.Health().Pending; left > 0; left -= together {
		written, err := s.writeBatch(packer, min(left, together))
		if problem = cmp.Or(problem, err); err != nil && written == 0 {
			break
		}
	}

	s.mu.Lock()
	wasFailing := s.health.Problem != ""
	if s.health.Problem = ""; problem != nil {
		s.health.Problem = problem.Error()
		s.trim()
	}
	s.mu.Unlock()
	switch {
	case problem != nil && !wasFailing:
		s.log.Warn("state is not being saved; scaling goes on", "error", problem)
	case problem == nil && wasFailing:
		s.log.Info("state is being saved again")
	}
	return problem == nil
}

func (s *Store) writeBatch(packer *gzip.Writer, most int) (written int, problem error) {
	s.disk.Lock()
	defer s.disk.Unlock()
	s.mu.Lock()
	batch := s.pending.oldest(most)
	s.mu.Unlock()

	// Someone may have removed the folder. If it cannot be made, the writes will say why.
	_ = os.MkdirAll(s.dir, 0o700)
	outcomes := make([]error, len(batch))
	var writers sync.WaitGroup
	for i, r := range batch {
		if content, err := encode(packer, *r); err != nil {
			s.leaveAlone(r.Function, err)
			outcomes[i] = errLeftAlone
		} else {
			writers.Go(func() { outcomes[i] = s.writeFile(r.Function, content) })
		}
	}
	writers.Wait()
	syncFolder(s.dir)

	s.mu.Lock()
	defer s.mu.Unlock()
	for i, err := range outcomes {
		dropped := errors.Is(err, errLeftAlone)
		s.pending.settle(batch[i], err != nil && !dropped)
		switch {
		case dropped:
			s.health.Dropped++
		case err != nil:
			s.health.FailedWrites++
			problem = err
		default:
			s.health.Writes, s.health.SavedAt = s.health.Writes+1, time.Now()
			delete(s.leftAlone, batch[i].Function)
			written++
		}
	}
	return written, problem
}

// writeFile looks at what it would replace, which may have changed since it was loaded.
func (s *Store) writeFile(function string, content []byte) error {
	s.mu.Lock()
	leftAlone := s.leftAlone[function]
	s.mu.Unlock()
	path := s.path(function)
	old, err := read(path)
	if err == nil {
		_, err = verify(old)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case errors.Is(err, errDamaged):
		if !s.setAside(function, err) {
			return errLeftAlone
		}
	case leftAlone:
		// Even if it can be read now, this run has not learned what it holds.
		return errLeftAlone
	case errors.Is(err, errNewer):
		s.leaveAlone(function, err)
		return errLeftAlone
	case err != nil:
		return err
	}
	return replace(path, content)
}

// trim gives up the oldest values, which the loop saves again if their functions still exist. The mutex must be held.
func (s *Store) trim() {
	limit := mostPending
	if s.health.Problem != "" {
		limit = mostStuck
	}
	for s.pending.bytes > limit {
		s.pending.remove(s.pending.oldest(1)[0].Function)
		s.health.Dropped++
	}
}
