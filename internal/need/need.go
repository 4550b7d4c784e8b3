// Package need lets a test ask for something that a machine may lack.
package need

import (
	"os"
	"os/exec"
	"testing"
)

// StrictVariable, when set, turns every skip for a missing tool into a failure.
const StrictVariable = "THAW_TEST_STRICT"

// Missing skips the test, saying what it lacks, or fails it under StrictVariable.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv(StrictVariable) != "" {
		t.Fatalf("needs %s, and %s is set", what, StrictVariable)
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
