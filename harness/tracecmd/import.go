package tracecmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/thaw/thaw/internal/access"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/history"
	"github.com/thaw/thaw/internal/plain"
	"github.com/thaw/thaw/internal/progress"
)

type importFlags struct {
	prometheus, out         string
	last, from, to, step    string
	matchers                []string
	passwordFile, tokenFile string
	caFile                  string
	allowPartial            bool
}

func importCommand() *cobra.Command {
	var flags importFlags
	command := &cobra.Command{
		Use:   "import --prometheus URL --out FILE",
		Short: "Save your gateway's past calls, from Prometheus, as a trace",
		Long: `Saves each function's calls and their mean duration, step by step, from the gateway's metrics.

For basic authentication set ` + history.UserVariable + ` and ` + history.PasswordVariable + `.
For a bearer token set ` + history.TokenVariable + `.`,
		Example: `  thaw trace import --prometheus http://127.0.0.1:9090 --out week.csv.gz
  thaw trace import --prometheus http://127.0.0.1:9090 --out month.csv.gz --last 30d
  thaw trace import --prometheus https://metrics.example.com/prometheus --token-file token \
    --from 2026-12-01 --to 2026-12-08 --match 'cluster="prod"' --out prod.csv`,
		Args: cobra.NoArgs,
		RunE: cli.Action(func(command *cobra.Command, _ []string) error {
			err := flags.run(command.Context(), command.OutOrStdout(), command.ErrOrStderr())
			switch {
			case err != nil && command.Context().Err() != nil:
				return errors.New("interrupted; nothing was written")
			case errors.Is(err, history.ErrPartial):
				return fmt.Errorf("%w; --allow-partial imports what there is", err)
			}
			return err
		}),
	}
	set := command.Flags()
	set.StringVar(&flags.prometheus, "prometheus", "", "Prometheus's `URL`")
	set.StringVar(&flags.out, "out", "", "the new `FILE` to write, compressed if it ends in .gz")
	set.StringVar(&flags.last, "last", "7d", "import this `LENGTH` of time before the end")
	set.StringVar(&flags.from, "from", "", "begin at this `TIME`: 2026-12-01 in UTC, or 2026-12-01T09:00:00+01:00")
	set.StringVar(&flags.to, "to", "", "end at this `TIME` (default now)")
	set.StringVar(&flags.step, "step", "1m", "count calls over this `LENGTH` of time")
	set.StringArrayVar(&flags.matchers, "match", nil, "read only series with this `LABEL`, such as 'job=\"gateway\"'; may be repeated")
	set.StringVar(&flags.passwordFile, "password-file", "", "read the password from this `FILE`")
	set.StringVar(&flags.tokenFile, "token-file", "", "read the bearer token from this `FILE`")
	set.StringVar(&flags.caFile, "ca-file", "", "also trust the certificate authorities in this PEM `FILE`")
	set.BoolVar(&flags.allowPartial, "allow-partial", false, "go on when Prometheus warns that an answer may be incomplete")
	command.MarkFlagsMutuallyExclusive("last", "from")
	return command
}

func (f *importFlags) run(ctx context.Context, stdout, stderr io.Writer) error {
	if f.prometheus == "" || f.out == "" {
		return cli.Exit(cli.BadInput, errors.New("want --prometheus URL and --out FILE"))
	}
	request, err := f.request(time.Now())
	if err != nil {
		return cli.Exit(cli.BadInput, err)
	}
	client, err := f.client()
	if err != nil {
		return cli.Exit(cli.BadInput, err)
	}
	if err := checkFree(f.out); err != nil {
		return cli.Exit(cli.BadInput, err)
	}

	fmt.Fprintf(stderr, "Reading from %s to %s\n", history.Stamp(request.From), history.Stamp(request.To))
	task := progress.NewTask(stderr, "Reading")
	request.Progress = task.Set
	calls, err := client.Read(ctx, request)
	task.End()
	if err != nil {
		return err
	}
	defer calls.Close()
	if err := save(ctx, f.out, calls); err != nil {
		return err
	}
	var out page
	out.paragraph(fmt.Sprintf("Saved %s calls, from %s to %s.", plain.Count(calls.Calls), history.Stamp(calls.From), history.Stamp(calls.To)))
	out.notes(calls.Notes)
	out.command("To describe the trace:", "thaw trace info "+pathArgument(f.out))
	return out.writeTo(stdout)
}

func (f *importFlags) request(now time.Time) (history.Request, error) {
	request := history.Request{Matchers: f.matchers, AllowPartial: f.allowPartial, TempDir: filepath.Dir(f.out)}
	var badStep, badLast, badFrom, badTo error
	var last time.Duration
	request.Step, badStep = parseLength("--step", f.step)
	last, badLast = parseLength("--last", f.last)
	// The step under way is not over, so its count would be short.
	request.To = now.Truncate(max(request.Step, time.Minute))
	if f.to != "" {
		var to time.Time
		if to, badTo = parseTime("--to", f.to); to.Before(request.To) {
			request.To = to
		}
	}
	request.From = request.To.Add(-last)
	if f.from != "" {
		request.From, badFrom = parseTime("--from", f.from)
	}
	if err := errors.Join(badStep, badLast, badFrom, badTo); err != nil {
		return request, err
	}
	return request, request.Validate()
}

func parseLength(flag, text string) (time.Duration, error) {
	length, err := durations.Parse(text)
	if err != nil || length <= 0 {
		return 0, fmt.Errorf("%s is %q: want a length of time with its unit, such as 30s, 5m, 12h or 7d", flag, text)
	}
	return length, nil
}

func parseTime(flag, text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if parsed, err := time.Parse(layout, text); err == nil && parsed.Unix() > 0 {
			return parsed, nil
		}
	}
	return time.Time{}, fmt.Errorf("%s is %q: want a date since 1970, such as 2026-12-01, or a time with its zone, such as 2026-12-01T09:00:00Z", flag, text)
}

func (f *importFlags) client() (*history.Client, error) {
	roots, badRoots := access.Roots(f.caFile)
	credentials, badLogin := history.Login(f.passwordFile, f.tokenFile).Read()
	if err := errors.Join(badRoots, badLogin); err != nil {
		return nil, err
	}
	return history.NewClient(f.prometheus, access.NewClient(roots, credentials))
}
