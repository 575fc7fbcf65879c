//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/stowage-dev/stowage/test/rig"
)

type demo struct {
	*rig.Rig
	began time.Time
}

func (d *demo) say(text string) {
	seconds := int(time.Since(d.began).Seconds())
	fmt.Printf("\n== %d:%02d  %s\n", seconds/60, seconds%60, strings.TrimSpace(text))
}

// show runs Stowage's commands as if someone typed them.
func (d *demo) show(ctx context.Context, commands ...[]string) error {
	for _, args := range commands {
		if err := d.feed(ctx, "", args); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) feed(ctx context.Context, stdin string, args []string) error {
	line := "stowage " + strings.Join(args, " ")
	fmt.Printf("\n$ %s\n", line)
	cmd := d.Stowage(ctx, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", line, err)
	}
	return nil
}
