package nodetask

import (
	"context"
)

// An Action is a task that has passed its checks. Making one changes nothing;
// running it does the work, and returns what the task has to say.
type Action func(ctx context.Context) (output string, err error)

// How the output of a failed task begins.
const (
	// RefusedPrefix says that a check failed, and that this run touched nothing.
	RefusedPrefix = "refused, and changed nothing: "
	// FailedPrefix says that the work had begun. Every task can be run again.
	FailedPrefix = "failed part-way: "
)
