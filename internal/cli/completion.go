package cli

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/thaw/thaw/internal/suggest"
)

// completionCommand stands in for Cobra's, which has no examples and is unlisted in a program with no other commands.
func completionCommand(root *cobra.Command) *cobra.Command {
	scripts := map[string]func() error{
		"bash":       func() error { return root.GenBashCompletionV2(root.OutOrStdout(), true) },
		"zsh":        func() error { return root.GenZshCompletion(root.OutOrStdout()) },
		"fish":       func() error { return root.GenFishCompletion(root.OutOrStdout(), true) },
		"powershell": func() error { return root.GenPowerShellCompletionWithDesc(root.OutOrStdout()) },
	}
	shells := slices.Sorted(maps.Keys(scripts))
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the script that completes commands, flags and policies in a shell",
		Long:  "SHELL is one of: " + strings.Join(shells, ", ") + ". Bash needs the package bash-completion.",
		Example: fmt.Sprintf("  %s completion bash > ~/.local/share/bash-completion/completions/%[1]s\n"+
			"  %[1]s completion zsh > \"${fpath[1]}/_%[1]s\"\n"+
			"  %[1]s completion fish > ~/.config/fish/completions/%[1]s.fish", root.Name()),
		ValidArgs: shells,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || scripts[args[0]] == nil {
				return fmt.Errorf("want one SHELL; %s", suggest.Hint(strings.Join(args, " "), shells))
			}
			return nil
		},
		RunE: Action(func(_ *cobra.Command, args []string) error { return scripts[args[0]]() }),
	}
}

// CompleteFlag completes the flag of this name wherever the tree has it, unless that has been seen to.
func CompleteFlag(root *cobra.Command, name string, complete cobra.CompletionFunc) {
	Walk(root, func(command *cobra.Command) {
		_ = command.RegisterFlagCompletionFunc(name, complete) // It fails in just those two cases.
	})
}

// Words completes to one of the words, and to no file.
func Words(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

// completeByPlaceholder offers files only where the help of a flag, or the command's usage, asks for one.
func completeByPlaceholder(command *cobra.Command) {
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if placeholder, _ := pflag.UnquoteUsage(flag); placeholder != "" {
			_ = command.RegisterFlagCompletionFunc(flag.Name, filesFor(placeholder+" "+flag.Usage)) // One of its own stays.
		}
	})
	if command.ValidArgsFunction == nil && command.ValidArgs == nil {
		arguments, _, _ := strings.Cut(command.Use, "-")
		command.ValidArgsFunction = filesFor(arguments)
	}
}

func filesFor(usage string) cobra.CompletionFunc {
	switch {
	case strings.Contains(usage, "FILE"), strings.Contains(usage, "PATH"), strings.Contains(usage, "SQLite file"):
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	case strings.Contains(usage, "DIR"):
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	}
	return cobra.NoFileCompletions
}

// Stems completes to texts that may go on, so that no space follows. Offers gives each with its help.
func Stems(offers func(typed string) iter.Seq2[string, string]) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (fitting []cobra.Completion, _ cobra.ShellCompDirective) {
		for text, help := range offers(typed) {
			if strings.HasPrefix(text, typed) {
				fitting = append(fitting, cobra.CompletionWithDesc(text, help))
			}
		}
		return fitting, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
}
