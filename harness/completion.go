package harness

import (
	"github.com/spf13/cobra"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/qresources"
	"github.com/thaw/thaw/agentd/policy/thaw"
	"github.com/thaw/thaw/harness/pretrain"
	"github.com/thaw/thaw/harness/runtimes/choose"
	"github.com/thaw/thaw/harness/tracecmd"
	"github.com/thaw/thaw/harness/train"
	"github.com/thaw/thaw/internal/cli"
)

// completeFlags lets a shell complete the flags that take one of some words.
func completeFlags(root *cobra.Command, kinds []policy.Kind) {
	training, _, _ := root.Find([]string{"train"})
	cli.CompleteFlag(training, "policy", cli.Stems(policy.Offers([]policy.Kind{
		{Name: qresources.Name, Summary: qresources.Kind.Summary, Keys: train.Keys},
		{Name: thaw.Name, Summary: thaw.Kind.Summary, Keys: pretrain.Keys},
	})))
	cli.CompleteFlag(root, "policy", cli.Stems(policy.Offers(kinds)))
	cli.CompleteFlag(root, "runtime", cli.Words(choose.Names...))
	cli.CompleteFlag(root, "date-order", cli.Words(tracecmd.DateOrders...))
}
