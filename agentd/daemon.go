package agentd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/loop"
	"github.com/thaw/thaw/agentd/model"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/installation"
	"github.com/thaw/thaw/internal/openfaas"
)

// daemon is one run of agentd.
type daemon struct {
	loop.Config
	site *installation.Installation
	spec policy.Spec
	lag  policy.Seconds
	// history is zero if none is to be read.
	history time.Duration
	// stateDir is empty for the default.
	stateDir string
	listen   string
	// mustListen says that the address was asked for.
	mustListen bool
	stdout     io.Writer
}

func (d *daemon) run(ctx context.Context) error {
	keeper, err := model.Open(ctx, d.spec)
	if _, service := errors.AsType[*url.Error](err); service || errors.Is(err, model.ErrInUse) {
		return err
	} else if err != nil {
		return cli.Exit(cli.BadInput, err)
	}
	defer keeper.Close()
	d.Group, d.AfterTick = control.NewGroup(keeper.Policy, d.lag), saver(keeper.Save, d.Log)

	// A gateway that is down may come back, but a wrong password will not mend itself.
	functions, err := d.Gateway.List(ctx, "")
	if refusal, ok := errors.AsType[*openfaas.APIError](err); ok && refusal.Code == http.StatusUnauthorized {
		return fmt.Errorf("%w; set %s or --password-file to the gateway's password", err, cli.PasswordVariable)
	}
	scope := "those labelled " + loop.ManageLabel + "=true"
	if d.All {
		scope = "all"
	}
	d.Log.Info("started", "version", cli.Version(), "policy", d.spec.Text, "functions", scope)
	if len(functions) > 0 && !slices.ContainsFunc(functions, d.Manages) {
		d.Log.Warn("no function has that label yet, so none will be scaled; add it, or pass --all")
	}
	loop.New(d.Config).Run(ctx, time.Now)
	d.Log.Info("stopped; replica counts and limits are left as they are")
	return keeper.Save()
}
