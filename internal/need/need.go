// Package need lets a test ask for something that a machine may lack.
package need

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
)

// StrictVariable turns every skip for a missing tool into a failure when it is set.
const StrictVariable = "THAW_TEST_STRICT"

// skipLogVariable names a file to which skips are added, since go test shows them only when verbose.
const skipLogVariable = "THAW_TEST_SKIP_LOG"

// Missing skips the test, saying what it lacks, or fails it under StrictVariable.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv(StrictVariable) != "" {
		t.Fatalf("needs %s, and %s is set", what, StrictVariable)
	}
	Optional(t, what)
}

// Optional skips the test even under StrictVariable, for something that CI cannot install.
func Optional(t testing.TB, what string) {
	t.Helper()
	if log, err := os.OpenFile(os.Getenv(skipLogVariable), os.O_APPEND|os.O_WRONLY, 0); err == nil {
		defer log.Close()
		fmt.Fprintf(log, "skipped for want of %s\n", what)
	}
	t.Skipf("needs %s", what)
}

// Program returns the path of the first of the names that is on PATH.
func Program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Missing(t, names[0]+" on PATH")
	return ""
}

// Traces returns the folder with excerpts of Azure's traces, which are not part of the project.
func Traces(t testing.TB) string {
	t.Helper()
	folder := os.Getenv("THAW_TEST_TRACES")
	if folder == "" {
		Missing(t, "excerpts of Azure's traces in the folder THAW_TEST_TRACES")
	}
	return folder
}
