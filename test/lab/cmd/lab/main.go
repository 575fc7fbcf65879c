//go:build linux

// Command lab starts, stops and changes the lab. See docs/lab.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/test/lab"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	root := &cobra.Command{Use: "lab", Short: "Three Kubernetes nodes with loop disks, on this machine", SilenceUsage: true}
	root.CompletionOptions.DisableDefaultCmd = true
	root.AddCommand(
		&cobra.Command{Use: "up", Short: "Start the lab, or mend the running one", Args: cobra.NoArgs, RunE: up},
		&cobra.Command{Use: "down", Short: "Remove the lab", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			return lab.Down(cmd.Context())
		}},
		attached("status", "Show the nodes and their disks", cobra.NoArgs, status),
		attached("kubeconfig", "Print the path of the kubeconfig", cobra.NoArgs, func(_ context.Context, l *lab.Lab, _ []string) error {
			_, err := fmt.Println(l.Kubeconfig())
			return err
		}),
		attached("exec NODE -- COMMAND...", "Run a command as root in a node", cobra.MinimumNArgs(2), execute),
		loadCommand(),
	)
	root.AddCommand(faultCommands()...)
	err := root.ExecuteContext(ctx)
	stop()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode())
	}
	if err != nil {
		os.Exit(1)
	}
}

// attached returns a command that needs the lab to be up.
func attached(use, short string, args cobra.PositionalArgs, run func(context.Context, *lab.Lab, []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, args []string) error {
		l, err := lab.Attach(cmd.Context())
		if err != nil {
			return err
		}
		return run(cmd.Context(), l, args)
	}}
}

func up(cmd *cobra.Command, _ []string) error {
	l, err := lab.Up(cmd.Context())
	if err != nil {
		return err
	}
	return status(cmd.Context(), l, nil)
}

func status(ctx context.Context, l *lab.Lab, _ []string) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	_, _ = fmt.Fprintln(table, "NODE\tSTATE\tDISKS")
	for _, node := range l.Nodes() {
		state, err := l.NodeState(ctx, node)
		if err != nil {
			return err
		}
		disks, err := l.Disks(node)
		if err != nil {
			return err
		}
		var paths []string
		for _, disk := range disks {
			if disk.Pulled {
				disk.Path += " (pulled)"
			}
			paths = append(paths, disk.Path)
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\n", node, state, strings.Join(paths, ", "))
	}
	_, _ = fmt.Fprintf(table, "\nexport KUBECONFIG=%s\n", l.Kubeconfig())
	return table.Flush()
}

func execute(ctx context.Context, l *lab.Lab, args []string) error {
	cmd, err := l.Command(ctx, args[0], args[1:]...)
	if err != nil {
		return err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}
