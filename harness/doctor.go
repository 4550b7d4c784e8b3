package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/thaw/thaw/harness/doctor"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/installation"
)

func doctorCommand() *cobra.Command {
	var (
		flags   installation.Flags
		options doctor.Options
		asJSON  bool
	)
	command := &cobra.Command{
		Use:   "doctor --gateway URL",
		Short: "Check whether agentd can run on an OpenFaaS installation",
		Long: "Checks access, the edition and its limits, the metrics, the functions' labels and other autoscalers,\n" +
			"and says what to change. It changes nothing unless --probe is given. It exits with 0 if agentd can run.",
		Example: "  thaw doctor --gateway http://127.0.0.1:8080 --metrics http://127.0.0.1:8082\n" +
			"  thaw doctor --gateway https://faas.example.com --prometheus http://127.0.0.1:9090 --probe",
		Args: cobra.NoArgs,
		RunE: cli.Action(func(command *cobra.Command, _ []string) error {
			set := command.Flags()
			if !options.Probe && (set.Changed("image") || set.Changed("probe-time")) {
				return cli.Exit(cli.BadInput, errors.New("--image and --probe-time need --probe"))
			}
			site, err := flags.Open()
			if err != nil {
				return cli.Exit(cli.BadInput, err)
			}
			defer site.Invoker.CloseIdleConnections()
			if !set.Changed("image") {
				options.Image = os.Getenv("THAW_IMAGE")
			}
			options.Say = func(line string) { fmt.Fprintln(command.ErrOrStderr(), line) }
			report := doctor.Examine(command.Context(), site, options)
			if asJSON {
				encoder := json.NewEncoder(command.OutOrStdout())
				encoder.SetIndent("", "  ")
				err = encoder.Encode(report)
			} else {
				err = report.WriteText(command.OutOrStdout())
			}
			if err == nil && !report.Ready {
				err = errors.New("agentd cannot run until each FAIL is put right")
			}
			return unlessInterrupted(command.Context(), err)
		}),
	}
	set := command.Flags()
	flags.Register(set)
	set.BoolVar(&asJSON, "json", false, "print the checks as JSON, and nothing else, on standard output")
	set.BoolVar(&options.All, "all", false, "check for an agentd that will run with --all")
	set.BoolVar(&options.Probe, "probe", false, "deploy a function for a few minutes, to try zero, waking, the cap and other autoscalers")
	set.StringVar(&options.Image, "image", "", "the probe's `IMAGE`, which must answer GET / with 200 (default $THAW_IMAGE)")
	registerProbeTime(set, &options.ProbeTime)
	return command
}
