package harness

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/thaw/thaw/harness/builtin"
	"github.com/thaw/thaw/harness/experiment"
	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/harness/runtimes/choose"
	"github.com/thaw/thaw/harness/runtimes/kubernetes"
	"github.com/thaw/thaw/internal/cli"
)

// platformFlags set up the embedded platform, for eval and up.
type platformFlags struct {
	runtime, listen, metricsListen, passwordFile string
	cluster                                      kubernetes.Options
	command                                      *cobra.Command
}

func (f *platformFlags) register(command *cobra.Command, listen, metricsListen string) {
	f.command = command
	set := command.Flags()
	set.StringVar(&f.runtime, "runtime", "auto", "what runs the replicas: auto, docker, kubernetes or process")
	set.StringVar(&f.cluster.Kubeconfig, "kubeconfig", "", "for --runtime kubernetes: the kubeconfig `FILE` (default as for kubectl)")
	set.StringVar(&f.cluster.Context, "kube-context", "", "its context's `NAME` (default the current one)")
	set.StringVar(&f.cluster.Namespace, "kube-namespace", "", "the `NAMESPACE` for the pods (default the context's)")
	set.StringVar(&f.cluster.Image, "kube-image", "", "the `IMAGE` of the built-in functions (default "+builtin.Image+", already on the nodes)")
	set.StringVar(&f.cluster.Route, "kube-route", "", "the `ROUTE` to the pods: direct or port-forward (default direct only inside the cluster)")
	set.StringVar(&f.listen, "listen", listen, "the gateway's loopback `ADDR`")
	set.StringVar(&f.metricsListen, "metrics-listen", metricsListen, "the loopback `ADDR` of its metrics")
	set.StringVar(&f.passwordFile, "password-file", "", "read its password from this `FILE`, not from "+cli.PasswordVariable)
}

// check returns the password, which is empty if one is to be generated.
func (f *platformFlags) check() (string, error) {
	password, err := cli.Password(f.passwordFile)
	return password, cli.Exit(cli.BadInput, errors.Join(err, platform.CheckListen(f.listen), platform.CheckListen(f.metricsListen), f.checkCluster()))
}

func (f *platformFlags) checkCluster() error {
	if f.runtime != kubernetes.Name && f.cluster != (kubernetes.Options{}) {
		return errors.New("--kubeconfig and the --kube-* flags need --runtime kubernetes")
	}
	return f.cluster.Check()
}

// withRuntime removes all that the runtime made, however the work ends.
func (f *platformFlags) withRuntime(ctx context.Context, work func(runtimes.Runtime) error) (err error) {
	cluster := f.cluster
	cluster.Notices = f.command.ErrOrStderr()
	runtime, err := choose.Open(ctx, f.runtime, cluster)
	if errors.Is(err, choose.ErrUnknown) || errors.Is(err, kubernetes.ErrKubeconfig) {
		return cli.Exit(cli.BadInput, err)
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, experiment.CleanUp(ctx, runtime.Close)) }()
	return work(runtime)
}
