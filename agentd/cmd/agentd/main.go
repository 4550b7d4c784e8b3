// Command agentd scales OpenFaaS functions by a policy.
package main

import (
	"context"
	"os"

	"github.com/thaw/thaw/agentd"
)

func main() {
	os.Exit(agentd.Main(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
}
