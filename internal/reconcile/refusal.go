package reconcile

import (
	"errors"
	"fmt"
)

// Refusal says why work may not go on, and what the user can do. Any other error is a failure to find out, and may pass.
type Refusal struct{ error }

// Refusef returns a Refusal.
func Refusef(format string, args ...any) error { return Refusal{fmt.Errorf(format, args...)} }

// Refused tells whether an error is, or wraps, a Refusal.
func Refused(err error) bool {
	_, refused := errors.AsType[Refusal](err)
	return refused
}
