package state

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/thaw/thaw/internal/durations"
)

const (
	keepFor = 30 * durations.Day
	// After a long stop or a jump of the clock, every file looks old. So one must look old on three days of
	// this run, by the monotonic clock, on which saving worked. By then the loop has saved all that exist.
	looks, lookEvery = 3, durations.Day
)

type pruner struct {
	dir      string
	lookedAt time.Time
	// old counts the looks in a row at which each file was.
	old map[string]int
}

// prune removes the files of functions that are long gone. It follows a flush that worked.
func (s *Store) prune(p *pruner) {
	if time.Since(p.lookedAt) < lookEvery {
		return
	}
	s.mu.Lock()
	spared := make(map[string]bool, len(s.leftAlone))
	for function := range s.leftAlone {
		spared[s.path(function)] = true
	}
	s.mu.Unlock()
	if removed := p.look(spared); removed > 0 {
		s.log.Info("removed the state of functions that are gone", "files", removed, "unsaved_for", durations.Format(keepFor))
	}
}

func (p *pruner) look(spared map[string]bool) (removed int) {
	entries, _ := os.ReadDir(p.dir) // What cannot be listed stays.
	old := map[string]int{}
	for _, entry := range entries {
		path := filepath.Join(p.dir, entry.Name())
		info, err := entry.Info()
		if err != nil || !info.Mode().IsRegular() || !strings.HasSuffix(path, suffix) || spared[path] || time.Since(info.ModTime()) < keepFor {
			continue
		}
		if old[path] = p.old[path] + 1; old[path] >= looks && os.Remove(path) == nil {
			removed++
		}
	}
	p.lookedAt, p.old = time.Now(), old
	return removed
}
