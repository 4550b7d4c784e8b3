package harness

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/thaw/thaw/harness/experiment"
	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/harness/runtimes/choose"
	"github.com/thaw/thaw/internal/cli"
)

// platformFlags set up the embedded platform, for eval and up.
type platformFlags struct {
	runtime, listen, metricsListen, passwordFile string
}

func (f *platformFlags) register(command *cobra.Command, listen, metricsListen string) {
	set := command.Flags()
	set.StringVar(&f.runtime, "runtime", "auto", "what runs the replicas: auto, docker or process")
	set.StringVar(&f.listen, "listen", listen, "the gateway's loopback `ADDR`")
	set.StringVar(&f.metricsListen, "metrics-listen", metricsListen, "the loopback `ADDR` of its metrics")
	set.StringVar(&f.passwordFile, "password-file", "", "read its password from this `FILE`, not from "+cli.PasswordVariable)
}

// check returns the password, which is empty if one is to be generated.
func (f *platformFlags) check() (string, error) {
	password, err := cli.Password(f.passwordFile)
	return password, cli.Exit(cli.BadInput, errors.Join(err, platform.CheckListen(f.listen), platform.CheckListen(f.metricsListen)))
}

// withRuntime removes all that the runtime made, however the work ends.
func (f *platformFlags) withRuntime(ctx context.Context, work func(runtimes.Runtime) error) (err error) {
	runtime, err := choose.Open(ctx, f.runtime)
	if errors.Is(err, choose.ErrUnknown) {
		return cli.Exit(cli.BadInput, err)
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, experiment.CleanUp(ctx, runtime.Close)) }()
	return work(runtime)
}
