// Command thaw is Thaw's, with one more policy.
package main

import (
	"context"
	"os"

	"example.com/linger"
	"github.com/thaw/thaw/harness"
)

func main() {
	os.Exit(harness.Main(context.Background(), os.Args[1:], os.Stdout, os.Stderr, linger.Kind))
}
