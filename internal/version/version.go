// Package version says which release this binary is.
package version

import (
	"runtime/debug"
	"strings"
)

// The linker sets these in a release.
var (
	release    string
	repository = "stowage"
)

// Image is the one that was built with this binary.
func Image() string { return repository + ":" + strings.ReplaceAll(String(), "+", "_") }

// String is the release, the module version under `go install`, or "dev".
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}
