package harness

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/thaw/thaw/agentd/model"
	"github.com/thaw/thaw/agentd/policy/thaw"
	"github.com/thaw/thaw/harness/pretrain"
	"github.com/thaw/thaw/harness/trace"
	"github.com/thaw/thaw/harness/tracecmd"
	"github.com/thaw/thaw/internal/cli"
)

// runForThaw is thaw train for the policy thaw, which learns from traces of calls.
func (f *trainFlags) runForThaw(ctx context.Context, stdout, stderr io.Writer) error {
	settings, err := pretrain.ParseSettings(f.policy)
	selection, badSelection := f.selection.Selection(f.seed)
	if f.labels != "" || f.database != "" || f.evaluations != nil {
		err = errors.Join(err, errors.New("--labels, --db and --evaluate are for q-resources; evaluate thaw with 'thaw simulate'"))
	}
	if err := errors.Join(err, badSelection, checkOutputs(f, thaw.Name, thaw.Decode)); err != nil {
		return cli.Exit(cli.BadInput, err)
	}
	var traces []*trace.Trace
	for _, path := range f.traces {
		opened, err := tracecmd.Open(ctx, path, selection)
		if err != nil {
			return err
		}
		defer opened.Close()
		traces = append(traces, opened)
	}
	fmt.Fprintln(stderr, "Training")
	content, trained, err := pretrain.Run(ctx, settings, f.seed, traces)
	if err == nil {
		err = model.Write(f.model, content)
	}
	if err != nil {
		return err
	}
	return f.present(stdout, stderr, thaw.Name, trained)
}
