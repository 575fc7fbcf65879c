//go:build !linux

package footprint

// Shed does nothing where no role runs.
func Shed() {}
