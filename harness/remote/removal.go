package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/thaw/thaw/internal/clock"
	"github.com/thaw/thaw/internal/openfaas"
)

// Close removes the batch's functions and waits until they have gone, even if ctx has ended.
func (b *Batch) Close(ctx context.Context) error {
	ctx, cancel := outlast(ctx, removalGrace)
	defer cancel()
	ctx, giveUp := context.WithTimeout(ctx, patience)
	defer giveUp()
	problems := make(chan error)
	for _, c := range b.copies {
		go func() { problems <- b.remove(ctx, c) }()
	}
	var first error
	left := 0
	for range b.copies {
		if err := <-problems; err != nil {
			first, left = err, left+1
		}
	}
	if b.copies = nil; first == nil {
		return nil
	}
	return &LeftBehind{left, first, RemovalCommand(b.URL, b.Namespace, b.ID)}
}

// LeftBehind says that functions could not be removed.
type LeftBehind struct {
	count   int
	cause   error
	command string
}

func (e *LeftBehind) Error() string {
	return fmt.Sprintf("%d of this run's functions may be left on the installation (%v). To remove them, run:\n  %s", e.count, e.cause, e.command)
}

// remove reads the label afresh before each try.
func (b *Batch) remove(ctx context.Context, c *Copy) error {
	awaitedUntil := time.Now().Add(lateLanding)
	var failure error
	for asked := false; ; {
		// While the gateway is away, a proxy before it may answer 404 to everything.
		_, away := b.Gateway.Provider(ctx)
		status, found, err := b.find(ctx, c.Name)
		switch {
		case !found && openfaas.CodeOf(away) == http.StatusNotFound:
			failure = away
		case err != nil:
			return errors.Join(failure, err)
		case !found && c.doubtful && time.Now().After(awaitedUntil):
			return fmt.Errorf("the deploy of %s was never confirmed, and may yet take effect", c.Name)
		case !found && !c.doubtful, found && !b.Owns(status):
			return nil
		case found && !asked:
			failure = b.Gateway.Remove(ctx, c.Name, b.Namespace)
			if c.doubtful, asked = false, failure == nil; refused(failure) && openfaas.CodeOf(failure) != http.StatusNotFound {
				return failure
			}
		}
		if !clock.Sleep(ctx, pause) {
			return errors.Join(failure, fmt.Errorf("%s is still there", c.Name))
		}
	}
}
