// Package program runs the outside programs that node tasks need.
package program

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os/exec"
	"strings"
	"time"
)

const (
	timeout = 10 * time.Minute
	// maxComplaint is how much of a program's standard error goes into an error.
	maxComplaint = 1500
)

// Require fails unless every program is in this image.
func Require(names ...string) error {
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			return fmt.Errorf("this needs the program %s, which the task's image lacks; it comes with a Ceph cluster's image", name)
		}
	}
	return nil
}

// Run returns a program's standard output. Secrets go in stdin, since arguments are logged.
func Run(ctx context.Context, stdin, name string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	slog.DebugContext(ctx, "running", "program", name, "arguments", args)
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stdin, cmd.Stderr, cmd.WaitDelay = strings.NewReader(stdin), &stderr, time.Second
	out, err := cmd.Output()
	if err != nil {
		complaint := bytes.TrimSpace(stderr.Bytes())
		return nil, fmt.Errorf("%s %s: %w: %s", name, strings.Join(args[:min(len(args), 2)], " "), err, complaint[max(0, len(complaint)-maxComplaint):])
	}
	return out, nil
}
