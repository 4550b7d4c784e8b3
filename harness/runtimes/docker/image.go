package docker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/jsonstream"
	"github.com/moby/moby/client"

	"github.com/thaw/thaw/harness/runtimes"
)

// Check returns the image's ID as its revision.
func (l *launcher) Check(ctx context.Context, spec runtimes.Spec) (string, error) {
	name, err := l.imageName(ctx, spec)
	if err != nil {
		return "", err
	}
	image, err := l.engine.ImageInspect(ctx, name)
	if errdefs.IsNotFound(err) {
		if err := l.engine.pull(ctx, name); err != nil {
			return "", fmt.Errorf("image %q is not on this machine and could not be pulled (build it first, or if it needs a login, run docker pull): %w", name, err)
		}
		image, err = l.engine.ImageInspect(ctx, name)
	}
	if err != nil {
		return "", fmt.Errorf("image %q: %w", name, err)
	}
	return image.ID, nil
}

func (e *engine) pull(ctx context.Context, name string) error {
	progress, err := e.ImagePull(ctx, name, client.ImagePullOptions{})
	if err != nil {
		return err
	}
	return finish(progress)
}

// importImage makes an image from executable files and Dockerfile instructions, with no registry or builder.
func (e *engine) importImage(ctx context.Context, name string, files map[string][]byte, instructions []string) error {
	root, err := archive(files, 0o555)
	if err != nil {
		return err
	}
	progress, err := e.ImageImport(ctx, client.ImageImportSource{Source: root, SourceName: "-"}, name,
		client.ImageImportOptions{Changes: instructions})
	if err != nil {
		return err
	}
	return finish(progress)
}

// finish reads a progress stream to its end, since a failure can arrive inside a successful response.
func finish(progress io.ReadCloser) error {
	defer progress.Close()
	for decoder := json.NewDecoder(progress); ; {
		var message jsonstream.Message
		switch err := decoder.Decode(&message); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case message.Error != nil:
			return message.Error
		}
	}
}
