// Command stowage is the CLI and, inside the cluster, each of Stowage's roles.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/stowage-dev/stowage/internal/agent"
	"github.com/stowage-dev/stowage/internal/cli"
	"github.com/stowage-dev/stowage/internal/cores/keeper"
	"github.com/stowage-dev/stowage/internal/footprint"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/csi"
	"github.com/stowage-dev/stowage/internal/gluster/pooltask"
	"github.com/stowage-dev/stowage/internal/nodetask/node"
	"github.com/stowage-dev/stowage/internal/operator"
	"github.com/stowage-dev/stowage/internal/settings"
)

var roles = map[string]func(ctx context.Context, args []string) error{
	"agent":    agent.Run,
	"csi":      csi.Run,
	"keeper":   keeper.Run,
	"node":     node.Run,
	"brick":    brick.Run,
	"operator": operator.Run,

	pooltask.Role: pooltask.Run,
}

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if len(os.Args) < 2 || roles[os.Args[1]] == nil {
		return cli.Run(ctx, os.Args, os.Stdin, os.Stdout, os.Stderr)
	}
	if err := settings.StartLogging(os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		return 2
	}
	footprint.Shed()
	if err := roles[os.Args[1]](ctx, os.Args[2:]); err != nil {
		slog.Error(err.Error())
		return 1
	}
	return 0
}
