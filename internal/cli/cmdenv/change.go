package cmdenv

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/stowage-dev/stowage/internal/cli/output"
)

const pollInterval = 500 * time.Millisecond

// Change holds the flags of a command that changes something.
type Change struct {
	DryRun  bool
	Wait    bool
	Timeout time.Duration
}

// AddFlags declares --dry-run, --wait and --timeout.
func (c *Change) AddFlags(flags *pflag.FlagSet) {
	AddDryRun(flags, &c.DryRun)
	flags.BoolVar(&c.Wait, "wait", false, "stay until the change is complete, showing progress")
	flags.DurationVar(&c.Timeout, "timeout", 0, "stop waiting after this long; 0 waits for ever")
}

// AddDryRun declares --dry-run alone, for a change that has nothing to wait for.
func AddDryRun(flags *pflag.FlagSet, dryRun *bool) {
	flags.BoolVar(dryRun, "dry-run", false, "show what would happen, and change nothing")
}

// AddYes declares --yes.
func AddYes(flags *pflag.FlagSet, yes *bool) {
	flags.BoolVarP(yes, "yes", "y", false, "do not ask for confirmation")
}

// maxAnswer is the longest line that a terminal takes.
const maxAnswer = 4096

// Confirm asks a question that only the word yes answers.
func (e *Env) Confirm(ctx context.Context, yes bool, question string) error {
	if yes {
		return nil
	}
	fmt.Fprintf(e.Err, "%s Type yes to go on: ", output.Text(question))
	answer := make(chan string, 1)
	go func() {
		// The end of input is an empty answer.
		line, _ := bufio.NewReader(io.LimitReader(e.In, maxAnswer)).ReadString('\n')
		answer <- line
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case line := <-answer:
		if !strings.HasSuffix(line, "\n") || !output.IsTerminal(e.In) {
			fmt.Fprintln(e.Err)
		}
		if !strings.EqualFold(strings.TrimSpace(line), "yes") {
			return errors.New("not confirmed, so nothing was changed; answer yes, or pass --yes")
		}
		return nil
	}
}

// Await polls check until it is done, showing each new status that it gives.
func (e *Env) Await(ctx context.Context, timeout time.Duration, check func(context.Context) (status string, done bool, err error)) error {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	progress := output.NewProgress(e.Err)
	defer progress.Close()
	var last string
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		status, done, err := check(ctx)
		if err == nil {
			last = status
			progress.Show(status)
		}
		return done, err
	})
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("stopped waiting after %s (%s); the work goes on in the cluster", timeout, last)
	}
	return err
}

// Warnf tells the user of something that does not stop the command.
func (e *Env) Warnf(format string, args ...any) {
	fmt.Fprintln(e.Err, "warning:", output.Text(fmt.Sprintf(format, args...)))
}
