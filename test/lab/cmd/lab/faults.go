//go:build linux

package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/test/lab"
)

func faultCommands() []*cobra.Command {
	return []*cobra.Command{
		onNode("kill", "End every process of a node at once", (*lab.Lab).KillNode),
		onNode("start", "Start a killed node", (*lab.Lab).StartNode),
		onNode("cut", "Cut a node's network link", (*lab.Lab).CutLink),
		onNode("restore", "Restore a node's network link", (*lab.Lab).RestoreLink),
		onNode("add-disk", "Plug a blank disk into a node, and print its path", addDisk),
		onDisk("pull-disk", "Take a disk out of a node", (*lab.Lab).PullDisk),
		onDisk("reinsert-disk", "Put a pulled disk back, with its data", (*lab.Lab).ReinsertDisk),
		attached("swap-disks NODE DEVICE DEVICE", "Swap the names of two disks of a killed node", cobra.ExactArgs(3), func(ctx context.Context, l *lab.Lab, args []string) error {
			return l.SwapDisks(ctx, args[0], args[1], args[2])
		}),
		onLab("stop-api", "Kill the API server, and keep it down", (*lab.Lab).StopAPIServer),
		onLab("start-api", "Start the API server again", (*lab.Lab).StartAPIServer),
	}
}

func onLab(verb, short string, do func(*lab.Lab, context.Context) error) *cobra.Command {
	return attached(verb, short, cobra.NoArgs, func(ctx context.Context, l *lab.Lab, _ []string) error { return do(l, ctx) })
}

func onNode(verb, short string, do func(*lab.Lab, context.Context, string) error) *cobra.Command {
	return attached(verb+" NODE", short, cobra.ExactArgs(1), func(ctx context.Context, l *lab.Lab, args []string) error {
		return do(l, ctx, args[0])
	})
}

func onDisk(verb, short string, do func(*lab.Lab, context.Context, string, string) error) *cobra.Command {
	return attached(verb+" NODE DEVICE", short, cobra.ExactArgs(2), func(ctx context.Context, l *lab.Lab, args []string) error {
		return do(l, ctx, args[0], args[1])
	})
}

func addDisk(l *lab.Lab, ctx context.Context, node string) error { //nolint:revive // Shaped like a method of Lab.
	disk, err := l.AddDisk(ctx, node, lab.DiskSize)
	if err != nil {
		return err
	}
	_, err = fmt.Println(disk.Path)
	return err
}
