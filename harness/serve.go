package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/thaw/thaw/agentd/model"
	"github.com/thaw/thaw/harness/service"
	"github.com/thaw/thaw/harness/store"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/progress"
)

// An OpenFaaS function takes no flags, so these variables stand in for --db and --db-file.
const (
	databaseVariable     = "THAW_DB"
	databaseFileVariable = "THAW_DB_FILE"
)

var explicitAddress = regexp.MustCompile(`(?i)^(postgres:|postgresql:|sqlite:|/.*/)`)

type serveFlags struct {
	listen, tokenFile, database, databaseFile string
}

func serveCommand() *cobra.Command {
	var given serveFlags
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the learning service, a REST API that trains q-resources on uploaded traces",
		Long: "Stores traces, trains on them, and serves the labels, policy and metrics; /openapi.yaml describes how.\n" +
			"Off loopback it needs a token, from " + model.TokenVariable + " or --token-file.",
		Example: "  thaw serve\n  thaw serve --listen :8090 --token-file token --db postgres://thaw@db.example.com/thaw",
		Args:    cobra.NoArgs,
		RunE:    cli.Action(func(command *cobra.Command, _ []string) error { return given.run(command) }),
	}
	set := command.Flags()
	set.StringVar(&given.listen, "listen", "127.0.0.1:8090", "the `ADDR` to listen on")
	set.StringVar(&given.tokenFile, "token-file", "", "read the token from this `FILE` (default: "+model.TokenVariable+")")
	set.StringVar(&given.database, "db", "", "a postgres:// `URL` or an SQLite file (default: "+databaseVariable+", or else ~/.local/share/thaw/thaw.db)")
	set.StringVar(&given.databaseFile, "db-file", "", "read that URL from this `FILE` (default: "+databaseFileVariable+")")
	command.MarkFlagsMutuallyExclusive("db", "db-file")
	return command
}

func (f *serveFlags) run(command *cobra.Command) error {
	token, err := cli.Secret("token", f.tokenFile, model.TokenVariable)
	if err != nil {
		return err
	}
	address, err := f.databaseAddress()
	if err != nil {
		return err
	}
	if err := service.CheckListen(f.listen, token); err != nil {
		return cli.Exit(cli.BadInput, err)
	}
	database, err := openStore(command.Context(), address)
	if err != nil {
		return err
	}
	defer database.Close()
	listener, err := net.Listen("tcp", f.listen)
	if err != nil {
		return err
	}
	fmt.Fprintf(command.OutOrStdout(), "Service:  http://%s\nDatabase: %s\n", listener.Addr(), database)
	log := slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil))
	// Uploads and trainings run side by side, and their progress is no part of the log.
	return service.Serve(progress.To(command.Context(), io.Discard), listener, service.Config{Store: database, Token: token, Log: log})
}

func (f *serveFlags) databaseAddress() (string, error) {
	if f.database != "" {
		return f.database, nil
	}
	file := cmp.Or(f.databaseFile, os.Getenv(databaseFileVariable))
	address, err := cli.Secret("database URL", file, databaseVariable)
	// A bare password would become the name of an SQLite file, and be printed.
	if err == nil && file != "" && !explicitAddress.MatchString(address) {
		return "", cli.Exit(cli.BadInput, fmt.Errorf("%s must hold a postgres:// URL, or an SQLite file's absolute path", file))
	}
	return address, err
}

// openStore tells a malformed address, which is bad input, from a database that fails.
func openStore(ctx context.Context, address string) (*store.Store, error) {
	database, err := store.Open(ctx, address)
	if errors.Is(err, store.ErrAddress) {
		return nil, cli.Exit(cli.BadInput, err)
	}
	return database, err
}
