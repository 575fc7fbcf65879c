// Package expect has the checks that tests of every kind share. It imports nothing of ours, so that any test can use it.
package expect

import (
	"testing"
	"time"
)

// patience is long because the machine may be very busy.
const patience = 3 * time.Minute

// NoError ends the test at an error. A package that calls it often names it must.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually calls check until it passes. On giving up, it tells why check last failed.
func Eventually(t testing.TB, what string, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; {
		began := time.Now()
		err := check()
		if err == nil {
			return
		}
		if began.After(deadline) {
			t.Fatalf("waiting for %s: %v", what, err)
		}
		// A costly check rests longer, which leaves the processors to what it waits for.
		time.Sleep(min(50*time.Millisecond+time.Since(began), time.Second))
	}
}
