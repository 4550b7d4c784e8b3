package agentd

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/thaw/thaw/agentd/state"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/openfaas"
)

// stateVariable is set by systemd, to folders with colons between them.
const stateVariable = "STATE_DIRECTORY"

// openKnownState claims the state folder before the gateway is called. A default one that does not exist yet is
// returned instead: the gateway's functions may show that it has a folder under an earlier URL.
func (d *daemon) openKnownState() (newFolder string, _ error) {
	given, _, _ := strings.Cut(os.Getenv(stateVariable), ":")
	if folder := cmp.Or(d.stateDir, given); folder != "" {
		return "", d.openState(folder)
	}
	folder, err := state.DefaultFolder(d.site.URL)
	if err != nil {
		return "", d.doWithoutState(err)
	}
	if _, err := os.Stat(folder); errors.Is(err, fs.ErrNotExist) {
		return folder, nil
	}
	return "", d.openState(folder)
}

// attachState follows the first listing.
func (d *daemon) attachState(newFolder string, functions []openfaas.Status) error {
	origin := state.OriginOf(d.site.URL, functions)
	if newFolder != "" {
		if err := state.Follow(newFolder, origin); err != nil {
			return d.doWithoutState(err)
		}
		if err := d.openState(newFolder); err != nil {
			return err
		}
	}
	if d.files != nil {
		d.files.Attach(origin)
	}
	return nil
}

func (d *daemon) openState(folder string) error {
	files, err := state.Open(folder, d.spec.Kind.Name, d.Log)
	if err != nil {
		return d.doWithoutState(err)
	}
	d.files, d.Store = files, files
	d.monitor.WatchSaving(files.Health)
	d.Log.Info("keeping what is learned", "folder", folder)
	return nil
}

// doWithoutState returns an error if the run must not go on without its folder.
func (d *daemon) doWithoutState(cause error) error {
	switch {
	case errors.Is(cause, state.ErrInUse):
		return cause
	case d.stateDir != "":
		return cli.Exit(cli.BadInput, cause)
	}
	d.Log.Warn("what is learned will be lost at a stop; name a folder with --state", "error", cause)
	d.monitor.WatchSaving(func() state.Health { return state.Health{Problem: cause.Error()} })
	return nil
}

func (d *daemon) closeState() error {
	if d.files == nil {
		return nil
	}
	return d.files.Close()
}
