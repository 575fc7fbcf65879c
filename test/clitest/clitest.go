// Package clitest runs the command line inside a test.
package clitest

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stowage-dev/stowage/internal/cli"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// CLI is a user at a terminal. Without a Kubeconfig there is no cluster.
type CLI struct {
	Kubeconfig string
	Namespace  string
	Stdin      string
}

// Result is what a command left behind.
type Result struct {
	Code           int
	Stdout, Stderr string
}

// Run runs one command.
func (c CLI) Run(t testing.TB, args ...string) Result {
	t.Helper()
	if c.Kubeconfig == "" {
		c.Kubeconfig = os.DevNull // never the developer's own cluster
	}
	line := []string{"stowage", "--kubeconfig=" + c.Kubeconfig}
	if c.Namespace != "" {
		line = append(line, "--namespace="+c.Namespace)
	}
	var stdout, stderr strings.Builder
	code := cli.Run(t.Context(), append(line, args...), strings.NewReader(c.Stdin), &stdout, &stderr)
	return Result{code, stdout.String(), stderr.String()}
}

// OK runs a command that must succeed.
func (c CLI) OK(t testing.TB, args ...string) Result {
	t.Helper()
	result := c.Run(t, args...)
	if result.Code != 0 {
		t.Fatalf("stowage %s: exit %d\n%s%s", strings.Join(args, " "), result.Code, result.Stdout, result.Stderr)
	}
	return result
}

// Fails checks the exit code, and that the error holds each phrase.
func (r Result) Fails(t testing.TB, code int, phrases ...string) {
	t.Helper()
	if r.Code != code {
		t.Errorf("exit code %d, want %d\n%s%s", r.Code, code, r.Stdout, r.Stderr)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.Stderr, phrase) {
			t.Errorf("the error lacks %q:\n%s", phrase, r.Stderr)
		}
	}
}

// Golden compares got with testdata/name, which -update rewrites.
func Golden(t testing.TB, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s differs (-want +got):\n%s", path, diff)
	}
}
