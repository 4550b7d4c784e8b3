package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/thaw/thaw/internal/suggest"
)

// Walk visits a command and all those under it.
func Walk(command *cobra.Command, visit func(*cobra.Command)) {
	visit(command)
	for _, child := range command.Commands() {
		Walk(child, visit)
	}
}

// equip gives a tree what all commands have: help, completion, --version and suggestions.
func equip(root *cobra.Command) {
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetVersionTemplate("{{.Root.Name}} version {{.Version}}\n")
	root.SetFlagErrorFunc(suggestFlag)
	root.AddCommand(completionCommand(root))
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Example = fmt.Sprintf("  %s help completion", root.Name())
	help.Args = func(_ *cobra.Command, args []string) error {
		_, err := find(root, args)
		return err
	}
	Walk(root, func(command *cobra.Command) {
		command.Version = Version()
		command.Flags().Bool("version", false, "print the version")
		command.Flags().BoolP("help", "h", false, "print this help")
		completeByPlaceholder(command)
	})
}

// find refuses a word that should name a command and does not. Cobra would blame the flags after it,
// or below the root print the help and succeed.
func find(root *cobra.Command, args []string) (*cobra.Command, error) {
	command, rest, _ := root.Find(args)
	if !command.HasSubCommands() || len(rest) == 0 || strings.HasPrefix(rest[0], "-") || strings.HasPrefix(rest[0], cobra.ShellCompRequestCmd) {
		return command, nil
	}
	var names []string
	for _, child := range command.Commands() {
		if !child.Hidden {
			names = append(names, child.Name())
		}
		for _, below := range child.Commands() {
			if below.Name() == rest[0] {
				return command, fmt.Errorf("unknown command %q; did you mean %q?", rest[0], child.Name()+" "+below.Name())
			}
		}
	}
	return command, fmt.Errorf("unknown command %q; %s", rest[0], suggest.Hint(rest[0], names))
}

func suggestFlag(command *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	typed := unknown.GetSpecifiedName()
	if letters := unknown.GetSpecifiedShortnames(); letters != "" {
		// A long flag with one dash is read as a row of short ones. What follows = may be a secret.
		typed, _, _ = strings.Cut(letters, "=")
		err = fmt.Errorf("unknown flag: -%s", typed)
	}
	var names []string
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			names = append(names, flag.Name)
		}
	})
	if closest := suggest.Closest(typed, names); closest != "" {
		return fmt.Errorf("%w; did you mean --%s?", err, closest)
	}
	return err
}
