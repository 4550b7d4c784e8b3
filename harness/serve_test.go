package harness

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"
	"time"
)

func TestServeRepeatsNoSecretThatIsInTheWrongPlace(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	if err := os.WriteFile("password", []byte("hunter2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for arg, want := range map[string]string{
		"--db-file=postgres://u:hunter2@localhost/db": "must name a file",
		"--token-file=hunter2":                        "must name a file",
		"--db-file=password":                          "must hold a postgres:// URL",
	} {
		command := serveCommand()
		command.SetArgs([]string{"--listen=127.0.0.1:0", arg})
		command.SetOut(io.Discard)
		command.SetErr(io.Discard)
		// A service that wrongly starts must end.
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		err := command.ExecuteContext(ctx)
		cancel()
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", arg, err)
		}
	}
}
