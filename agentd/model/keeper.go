package model

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/gofrs/flock"

	"github.com/thaw/thaw/agentd/policy"
)

// Keeper holds a policy for a long run, and is the only writer of its File for as long.
type Keeper struct {
	Policy policy.Policy
	// Spec has the model as it was loaded.
	Spec policy.Spec

	// lock is nil if there is nothing to save.
	lock *flock.Flock
	// path is as the SPEC gives it, and file is where its links lead.
	path, file string
	saved      []byte
}

// Open loads the SPEC's model. If it has a File, Open claims that and saves it, so that a path which
// cannot be written fails at once.
func Open(ctx context.Context, spec policy.Spec) (_ *Keeper, err error) {
	k := &Keeper{path: File(spec)}
	defer func() {
		if err != nil {
			k.Close()
		}
	}()
	if k.path != "" {
		if err := k.claim(); err != nil {
			return nil, notSaved(k.path, err)
		}
	}
	if spec, err = Load(ctx, spec); err != nil {
		return nil, err
	}
	k.Spec, k.Policy = spec, spec.New()
	if k.lock == nil {
		return k, nil
	}
	if k.saved, err = k.Policy.(policy.Learner).Model(); err == nil {
		err = replace(k.file, k.saved)
	}
	if err != nil {
		return nil, notSaved(k.path, err)
	}
	return k, nil
}

func (k *Keeper) claim() (err error) {
	if k.file, err = resolve(k.path); err != nil {
		return err
	}
	// Other users must be able to read the lock to see that it is held.
	k.lock = flock.New(k.file+lockSuffix, flock.SetPermissions(0o644))
	claimed, err := k.lock.TryLock()
	if err == nil && !claimed {
		return ErrInUse
	}
	return err
}

// Save writes what the policy has learned, if that has changed. No scaler may be deciding.
func (k *Keeper) Save() error {
	if k.lock == nil {
		return nil
	}
	return notSaved(k.path, k.save())
}

func (k *Keeper) save() error {
	content, err := k.Policy.(policy.Learner).Model()
	if err != nil {
		return err
	}
	switch found, err := os.ReadFile(k.file); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case bytes.Equal(found, content):
		k.saved = content
		return nil
	case !bytes.Equal(found, k.saved):
		return errors.New("something else has changed the file, so it is left alone; move it away, or restart to load it")
	}
	if err := replace(k.file, content); err != nil {
		return err
	}
	k.saved = content
	return nil
}

// Close gives up the file without saving.
func (k *Keeper) Close() {
	if k.lock != nil {
		_ = k.lock.Close() // The lock ends with the process in any case.
	}
}
