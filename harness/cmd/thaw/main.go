// Command thaw compares scaling policies for OpenFaaS functions.
package main

import (
	"context"
	"os"

	"github.com/thaw/thaw/harness"
)

func main() {
	os.Exit(harness.Main(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
}
