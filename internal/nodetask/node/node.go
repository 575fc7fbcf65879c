// Package node is the role `stowage node`, which runs one task inside its Job.
package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/stowage-dev/stowage/internal/nodetask"
)

// maxMessage is what the kubelet keeps of a termination message, from its end.
const maxMessage = 4096

var errUsage = errors.New("usage: stowage node close-encrypted-devices|wipe|prepare|light|look-at-brick|take-over-brick|read-last-writes|blame-last-writes --request JSON; the operator runs this in a Job")

// Run runs a task. Its result, or the reason why it failed, becomes the container's termination message.
func Run(ctx context.Context, args []string) error {
	if len(args) == 2 && args[0] == "copy-self" {
		return copySelf(args[1])
	}
	if len(args) != 3 || args[1] != "--request" {
		return errUsage
	}
	output, err := runTask(ctx, args[0], args[2])
	if err != nil {
		return errors.Join(err, leaveMessage(err.Error()))
	}
	fmt.Println(output)
	return leaveMessage(output)
}

// perform tells a refusal, which has touched nothing, from a failure.
func perform(ctx context.Context, plan func() (nodetask.Action, error)) (string, error) {
	action, err := plan()
	if err != nil {
		return "", fmt.Errorf("%s%w", nodetask.RefusedPrefix, err)
	}
	output, err := action(ctx)
	if err != nil {
		return "", fmt.Errorf("%s%w", nodetask.FailedPrefix, err)
	}
	return output, nil
}

func leaveMessage(message string) error {
	file, err := os.OpenFile(corev1.TerminationMessagePathDefault, os.O_WRONLY|os.O_TRUNC, 0)
	if errors.Is(err, os.ErrNotExist) {
		// Outside a pod nobody reads it.
		return nil
	}
	if err != nil {
		return err
	}
	_, err = file.WriteString(strings.ToValidUTF8(message[:min(len(message), maxMessage)], ""))
	return errors.Join(err, file.Close())
}

// copySelf puts this program where a container of another image can run it.
func copySelf(path string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	source, err := os.Open(self)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o755) //nolint:gosec // it is a program
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
