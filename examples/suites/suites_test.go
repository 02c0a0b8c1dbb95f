// Package suites_test runs the examples that call faultwindow from another language's tests.
package suites_test

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Debian's JUnit 5, unless JUNIT_CLASSPATH names another.
const junit = "/usr/share/java/junit-jupiter-api.jar:/usr/share/java/junit-jupiter-engine.jar:" +
	"/usr/share/java/junit-platform-commons.jar:/usr/share/java/junit-platform-console.jar:" +
	"/usr/share/java/junit-platform-engine.jar:/usr/share/java/junit-platform-launcher.jar:" +
	"/usr/share/java/junit-platform-reporting.jar:/usr/share/java/open-test-reporting-events.jar:" +
	"/usr/share/java/open-test-reporting-schema.jar:/usr/share/java/opentest4j.jar:" +
	"/usr/share/java/apiguardian-api.jar:/usr/share/java/picocli.jar"

func TestEachSuitePassesAndFailsWithItsExperiments(t *testing.T) {
	bin := t.TempDir()
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", bin, "../../cmd/faultwindow").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("PYTHON", cmp.Or(os.Getenv("PYTHON"), "/usr/bin/python3"))
	t.Setenv("CLASSPATH", ".:"+cmp.Or(os.Getenv("JUNIT_CLASSPATH"), junit))

	for name, command := range map[string]string{
		"pytest": `"$PYTHON" -m pytest test_races.py`,
		"node":   "node --test races.test.mjs",
		"junit":  "javac RacesTest.java && java org.junit.platform.console.ConsoleLauncher --fail-if-no-tests --select-class RacesTest",
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			if err := os.CopyFS(folder, os.DirFS(".")); err != nil {
				t.Fatal(err)
			}
			run := func() ([]byte, error) {
				suite := exec.CommandContext(t.Context(), "sh", "-c", command)
				suite.Dir = folder
				return suite.CombinedOutput()
			}
			if out, err := run(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}

			bug := filepath.Join(folder, "races", "known-bug.yaml")
			text, err := os.ReadFile(bug)
			if err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(bug, bytes.Replace(text, []byte("expect: violated"), nil, 1), 0o600); err != nil {
				t.Fatal(err)
			}
			if out, err := run(); err == nil || !bytes.Contains(out, []byte("expected 12, was 11")) {
				t.Fatalf("with the bug unexpected, the suite did not fail with its report: %v\n%s", err, out)
			}
		})
	}
}
