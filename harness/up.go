package harness

import (
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/thaw/thaw/harness/experiment"
	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/openfaas"
)

func upCommand() *cobra.Command {
	var embedded platformFlags
	command := &cobra.Command{
		Use:   "up",
		Short: "Run the embedded platform alone, for faas-cli and agentd",
		Long: "Serves the OpenFaaS API on loopback until interrupted, then removes all that was deployed.\n" +
			"Unless given a password, it generates and prints one.",
		Example: "  thaw up\n  thaw up --runtime process --listen 127.0.0.1:9080 --metrics-listen 127.0.0.1:9082",
		Args:    cobra.NoArgs,
		RunE: cli.Action(func(command *cobra.Command, _ []string) error {
			password, err := embedded.check()
			if err != nil {
				return err
			}
			ctx := command.Context()
			return embedded.withRuntime(ctx, func(runtime runtimes.Runtime) error {
				gateway, err := platform.Start(platform.Config{
					Runtime: runtime, Listen: embedded.listen, MetricsListen: embedded.metricsListen, Password: password,
					Version: cli.Version(), Log: slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil)),
				})
				if err != nil {
					return err
				}
				describePlatform(command.OutOrStdout(), gateway, runtime.Info(), password == "")
				<-ctx.Done()
				return experiment.CleanUp(ctx, gateway.Close)
			})
		}),
	}
	embedded.register(command, "127.0.0.1:8080", "127.0.0.1:8082")
	return command
}

func describePlatform(w io.Writer, gateway *platform.Platform, runtime runtimes.Info, generated bool) {
	password := "as given"
	if generated {
		password = gateway.Password()
	}
	fmt.Fprintf(w, "Gateway:  %s\nMetrics:  %s\nUser:     %s\nPassword: %s\nRuntime:  %s\n",
		gateway.URL(), gateway.MetricsURL(), openfaas.User, password, describeRuntime(runtime))
}

func describeRuntime(runtime runtimes.Info) string {
	text := runtime.Title()
	if len(runtime.Unenforced) > 0 {
		text += " (not enforced: " + strings.Join(runtime.Unenforced, ", ") + ")"
	}
	return text
}
