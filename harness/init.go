package harness

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/thaw/thaw/harness/scenario"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/plain"
	"github.com/thaw/thaw/internal/stack"
	"github.com/thaw/thaw/internal/wholefile"
	"github.com/thaw/thaw/scenarios"
)

func initCommand() *cobra.Command {
	var stackFile, out string
	var onlySchema bool
	command := &cobra.Command{
		Use:   "init",
		Short: "Write a starting scenario for your stack file",
		Long: "Writes a scenario that calls each of the stack's functions. Beside it goes " + scenario.SchemaFile + ",\n" +
			"with which an editor checks and completes it. No file is ever replaced.",
		Example: "  thaw init\n  thaw init --stack shop.yml --out shop-scenario.yaml\n  thaw init --schema > " + scenario.SchemaFile,
		Args:    cobra.NoArgs,
		RunE: cli.Action(func(command *cobra.Command, _ []string) error {
			if onlySchema {
				_, err := command.OutOrStdout().Write(scenarios.Schema)
				return err
			}
			return cli.Exit(cli.BadInput, writeStarter(command.OutOrStdout(), stackFile, out))
		}),
	}
	set := command.Flags()
	set.StringVarP(&stackFile, "stack", "f", "", "the stack `FILE` (default stack.yaml, or else stack.yml)")
	set.StringVar(&out, "out", "scenario.yaml", "the new `FILE` to write")
	set.BoolVar(&onlySchema, "schema", false, "only print the JSON Schema of scenarios")
	command.MarkFlagsMutuallyExclusive("schema", "stack")
	command.MarkFlagsMutuallyExclusive("schema", "out")
	return command
}

func writeStarter(stdout io.Writer, stackFile, out string) (err error) {
	if stackFile == "" {
		if stackFile, err = stack.Find(); err != nil {
			return fmt.Errorf("%w; name one with --stack", err)
		}
	}
	functions, err := stack.LoadDeployed(stackFile)
	if err != nil {
		return err
	}
	if err := wholefile.Create(out, scenario.Starter(functions)); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and is left as it is; name a new file with --out", out)
	} else if err != nil {
		return err
	}
	if err := wholefile.Create(filepath.Join(filepath.Dir(out), scenario.SchemaFile), scenarios.Schema); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	arguments := plain.ShellWord(scenario.Argument(out)) + " --stack " + plain.ShellWord(stackFile)
	_, err = fmt.Fprintf(stdout, "Wrote %s for %s. Edit it, and then compare policies:\n  thaw simulate %s\n  thaw eval %[3]s\n",
		plain.Printable(out), plain.Plural(len(functions.Functions), "function"), arguments)
	return err
}
