package docker

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/moby/moby/client"
	"golang.org/x/sync/errgroup"

	"github.com/thaw/thaw/internal/cache"
)

const (
	runLabel     = "thaw.run"
	replicaLabel = "thaw.replica"
)

// run owns the containers that bear its id in runLabel. It holds a lock on a file in the user's cache,
// which the kernel releases however the process ends.
//
// A file that can be locked is the only accepted proof that a run is dead. So other users' and other
// machines' containers, which have no file here, are never touched, and process ids play no part.
type run struct {
	engine *engine
	id     string
	// prefix followed by an id is the path of that run's file. It names the engine, because a run can be
	// cleaned up only through the engine that it used.
	prefix string
	lock   *flock.Flock
}

func beginRun(e *engine) (*run, error) {
	folder, err := cache.Path("docker-runs-v1")
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, cache.Unwritable(err)
	}
	// Engines on one machine can share an ID.
	engineHash := sha256.Sum256([]byte(e.info.ID + "\n" + e.info.DockerRootDir))
	r := &run{
		engine: e,
		id:     strings.ToLower(rand.Text()[:12]),
		prefix: filepath.Join(folder, fmt.Sprintf("%x-", engineHash[:8])),
	}
	// The file gets its name only once it is locked, or another run could take this one for dead.
	r.lock = flock.New(filepath.Join(folder, "new-"+r.id))
	if err := r.lock.Lock(); err != nil {
		return nil, err
	}
	if err := os.Rename(r.lock.Path(), r.prefix+r.id); err != nil {
		return nil, errors.Join(err, r.lock.Close())
	}
	return r, nil
}

// endDeadRuns removes what killed runs left. A failure is no reason to refuse this run: the dead run's
// file stays, so the next one tries again.
func (r *run) endDeadRuns(ctx context.Context) {
	folder := filepath.Dir(r.prefix)
	files, _ := os.ReadDir(folder)
	for _, file := range files {
		id, sameEngine := strings.CutPrefix(filepath.Join(folder, file.Name()), r.prefix)
		if !sameEngine || id == r.id {
			continue
		}
		other := run{engine: r.engine, id: id, prefix: r.prefix, lock: flock.New(r.prefix+id, flock.SetFlag(os.O_RDWR))}
		if dead, _ := other.lock.TryLock(); dead {
			_ = other.end(ctx)
		}
	}
}

// end removes the run's containers and, if none is left, its file.
func (r *run) end(ctx context.Context) error {
	defer r.lock.Close()
	left, err := r.engine.ContainerList(ctx, client.ContainerListOptions{
		All: true, Filters: client.Filters{}.Add("label", runLabel+"="+r.id),
	})
	var removals errgroup.Group
	for _, container := range left.Items {
		removals.Go(func() error { return r.engine.remove(ctx, container.ID) })
	}
	if err := errors.Join(err, removals.Wait()); err != nil {
		return fmt.Errorf("removing the containers labelled %s=%s, which the next run will try again: %w", runLabel, r.id, err)
	}
	// A cache may be emptied at any time.
	return os.RemoveAll(r.prefix + r.id)
}
