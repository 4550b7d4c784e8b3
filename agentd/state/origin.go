package state

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/thaw/thaw/internal/openfaas"
)

const (
	originName = "gateway.json"
	// mostMarks are kept, those of the oldest functions.
	mostMarks = 64
)

// Origin tells one installation from another. A gateway has no identity, and its URL may change or be
// reused, so the evidence is which functions it has and when each was created.
type Origin struct {
	Format int      `json:"format"`
	URL    string   `json:"url"`
	Marks  []string `json:"functions"`
}

// OriginOf describes the gateway at a URL that holds no credentials.
func OriginOf(url string, functions []openfaas.Status) Origin {
	origin := Origin{Format: format, URL: url}
	for _, function := range functions {
		if function.CreatedAt.Unix() > 0 {
			origin.Marks = append(origin.Marks, function.CreatedAt.UTC().Format(time.RFC3339)+" "+function.Series())
		}
	}
	slices.Sort(origin.Marks)
	return origin
}

// shared counts the earlier origin's functions that are still there.
func (o Origin) shared(earlier Origin) (count int) {
	for _, mark := range earlier.Marks {
		if _, found := slices.BinarySearch(o.Marks, mark); found {
			count++
		}
	}
	return count
}

func readOrigin(root string) (origin Origin) {
	if content, err := read(filepath.Join(root, originName)); err == nil {
		_ = json.Unmarshal(content, &origin) // It is only evidence, and a damaged one is none.
	}
	return origin
}

// Attach notes which gateway the folder serves now, and says so if it served another.
func (s *Store) Attach(now Origin) {
	earlier := readOrigin(s.root)
	moved, known := earlier.URL != "" && earlier.URL != now.URL, now.shared(earlier) > 0
	switch {
	case earlier.Format > format:
		return
	case moved && known:
		s.log.Info("the gateway has a new URL, and keeps its state", "was", earlier.URL, "folder", s.root)
	case moved || !known && len(earlier.Marks) > 0 && len(now.Marks) > 0:
		s.log.Warn("this state was learned from another gateway, or all functions have been created anew since. Functions of the same "+
			"name will use it; if their traffic is not the same, give each gateway its own --state", "was", earlier.URL, "folder", s.root)
	}
	if now.Marks = now.Marks[:min(len(now.Marks), mostMarks)]; len(now.Marks) == 0 {
		now.Marks = earlier.Marks
	}
	content, err := json.MarshalIndent(now, "", "  ")
	if err == nil {
		err = replace(filepath.Join(s.root, originName), append(content, '\n'))
	}
	if err != nil {
		// The writer warns of a disk that takes nothing.
		s.log.Debug("the gateway was not noted in the state folder", "error", err)
	}
}

// DefaultFolder is the gateway's own, among the user's state.
func DefaultFolder(url string) (string, error) {
	base := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(base) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		base = filepath.Join(home, ".local", "state")
	}
	_, place, _ := strings.Cut(url, "://")
	return filepath.Join(base, "thaw", safeName(strings.ToLower(strings.TrimRight(place, "/")))), nil
}

// Follow gives a DefaultFolder that does not exist yet the state of the same installation under an earlier URL, if any.
func Follow(folder string, now Origin) error {
	entries, _ := os.ReadDir(filepath.Dir(folder)) // Open will say what is wrong with it.
	for _, entry := range entries {
		other := filepath.Join(filepath.Dir(folder), entry.Name())
		if earlier := readOrigin(other); other == folder || 2*now.shared(earlier) <= len(earlier.Marks) {
			continue
		}
		lock, err := claim(other)
		if err == nil {
			defer lock.Close()
			err = os.Rename(other, folder)
		}
		if err != nil {
			return fmt.Errorf("taking over the same gateway's state from %s: %w", other, err)
		}
		return nil
	}
	return nil
}
