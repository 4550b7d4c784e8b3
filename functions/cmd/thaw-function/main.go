// Command thaw-function serves the built-in function that the environment variable "function" names.
package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/thaw/thaw/functions/handlers"
	"github.com/thaw/thaw/functions/server"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "thaw-function:", err)
		os.Exit(1)
	}
}

func run() error {
	config, err := server.ReadConfig(os.Getenv)
	if err != nil {
		return err
	}
	function, err := handlers.Select(os.Getenv)
	if err != nil {
		return err
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(server.HeapLimit)
	}

	signalled, stopSignals := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stopSignals()
	ctx, drain := context.WithCancel(signalled)
	defer drain()

	listener, err := net.Listen("tcp", config.Address)
	if err != nil {
		return err
	}
	if config.Supervised {
		fmt.Println(listener.Addr())
		// The kernel closes the pipe however the parent ends, even by SIGKILL.
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			drain()
		}()
	}
	return server.Serve(ctx, listener, config, function)
}
