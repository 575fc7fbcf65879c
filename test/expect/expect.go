// Package expect has the checks that tests of every kind share. It imports nothing of ours, so that any test can use it.
package expect

import (
	"errors"
	"strings"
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

// Contains fails the test for each phrase that a text lacks. A package that calls it often names it contains.
func Contains(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("no %q in:\n%s", phrase, text)
		}
	}
}

// Until is Eventually for a condition that has no reason to give.
func Until(t testing.TB, what string, done func() bool) {
	t.Helper()
	Eventually(t, what, func() error {
		if !done() {
			return errors.New("it never happened")
		}
		return nil
	})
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
