// Package shared finds the reference data that lies beside the checkout, in ../shared/data.
package shared

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// ErrAbsent says that the reference data is not on this machine.
var ErrAbsent = errors.New("the reference data in ../shared/data is absent")

// Root is the top of the checkout.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("not inside the Stowage checkout: no go.mod above the working directory")
}

// Find returns the path of a file or folder of the reference data.
func Find(name string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	path := filepath.Join(root, "..", "shared", "data", name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%w: need %s", ErrAbsent, name)
	}
	return path, nil
}

// Path is Find for a test, which skips without the data, except under CI.
func Path(t testing.TB, name string) string {
	t.Helper()
	path, err := Find(name)
	if errors.Is(err, ErrAbsent) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}
