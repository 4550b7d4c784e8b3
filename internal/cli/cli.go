// Package cli is what the two commands have in common: exit statuses, signals, help, completion, the version and the password.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/thaw/thaw/internal/access"

	"github.com/thaw/thaw/internal/progress"
)

// The exit statuses.
const (
	Done            = 0
	Failed          = 1
	BadInput        = 2
	ThresholdMissed = 3
)

// PasswordVariable holds the gateway's password. No flag does, since other users can read a command line.
const PasswordVariable = "OPENFAAS_PASSWORD"

// version is set by the linker.
var version string

// Version names this build.
func Version() string {
	if version != "" {
		return version
	}
	if build, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(build.Main.Version, "v") {
		return build.Main.Version
	}
	return "devel"
}

type exitError struct {
	error
	status int
}

func (e exitError) Unwrap() error { return e.error }

// Exit gives an error an exit status other than Failed.
func Exit(status int, err error) error {
	if err == nil {
		return nil
	}
	return exitError{err, status}
}

// Action adapts a command's work, so that Run can tell its failures from bad usage.
func Action(work func(command *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		err := work(command, args)
		if errors.As(err, new(exitError)) {
			return err
		}
		return Exit(Failed, err)
	}
}

// Run executes a command line and returns its exit status. An interrupt cancels the command's context.
// Further ones change nothing, since saving and cleaning up are brief and must not be cut short.
func Run(ctx context.Context, root *cobra.Command, args []string, stdout, stderr io.Writer) int {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	// Listening for a hang-up would undo nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(ctx, signals...)
	defer stop()
	// Otherwise a reader that leaves, as head does, would end the process before it had cleaned up.
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	defer signal.Stop(brokenPipes)

	equip(root)
	root.SetArgs(append([]string{}, args...))
	root.SetOut(stdout)
	root.SetErr(stderr)
	command, err := find(root, args)
	if err == nil {
		command, err = root.ExecuteContextC(progress.To(ctx, stderr))
	}
	if err == nil {
		return Done
	}
	fmt.Fprintf(stderr, "%s: %v\n", root.Name(), strings.TrimSpace(err.Error()))
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.status
	}
	fmt.Fprintf(stderr, "See '%s --help'.\n", command.CommandPath())
	return BadInput
}

// Password reads the file if one is named, and otherwise PasswordVariable, which may be unset.
func Password(file string) (string, error) { return Secret("password", file, PasswordVariable) }

// Secret is access.Secret, whose failure is bad input.
func Secret(what, file, variable string) (string, error) {
	secret, err := access.Secret(what, file, variable)
	return secret, Exit(BadInput, err)
}
