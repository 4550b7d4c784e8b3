package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/thaw/thaw/agentd/policy"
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

// Specs completes a SPEC: a policy's name, and after the colon each key that has not been given.
func Specs(kinds []policy.Kind) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (offers []cobra.Completion, _ cobra.ShellCompDirective) {
		offer := func(text, help string) {
			if strings.HasPrefix(text, typed) {
				offers = append(offers, cobra.CompletionWithDesc(text, help))
			}
		}
		name, settings, hasSettings := strings.Cut(typed, ":")
		settled := settings[:strings.LastIndex(settings, ",")+1]
		for _, kind := range kinds {
			offer(kind.Name, kind.Summary)
			for _, key := range kind.Keys {
				if hasSettings && kind.Name == name && !strings.Contains(","+settled, ","+key.Name+"=") {
					offer(name+":"+settled+key.Name+"=", key.Help)
				}
			}
		}
		// No space follows, since a colon or a value may.
		return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
}
