// Package ui holds `stowage ui`.
package ui

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/ui"
	"github.com/stowage-dev/stowage/internal/ui/scene"
)

// New returns `ui`.
func New(env *cmdenv.Env) *cobra.Command {
	var (
		port uint16
		open bool
	)
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Draw the hosts, disks and cores on a live page, which changes nothing",
		Example: `  # Show the page in your browser
  stowage ui --open

  # Only print its address and key, on a port that you can forward
  stowage ui --port 8780`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "port of 127.0.0.1 to serve on (default any that is free)")
	cmd.Flags().BoolVar(&open, "open", false, "show the page in your browser")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, err := connect(cmd, env)
		if err != nil {
			return err
		}
		server, err := ui.Listen(cmd.Context(), port)
		if err != nil {
			return fmt.Errorf("%w; choose another --port", err)
		}
		fmt.Fprintf(env.Out, "Address  %s\nKey      %s\n", server.URL, server.Key)
		fmt.Fprintln(env.Err, "The page asks for the key once. Ctrl-C ends it.")
		if open {
			remove, err := server.Open()
			defer remove()
			if err != nil {
				env.Warnf("cannot start a browser (%v); open the address yourself", err)
			}
		}
		return server.Serve(cmd.Context(), cluster)
	}
	return cmd
}

func connect(cmd *cobra.Command, env *cmdenv.Env) (ui.Cluster, error) {
	config, err := env.Config()
	if err != nil {
		return ui.Cluster{}, err
	}
	c, err := env.Client()
	if err != nil {
		return ui.Cluster{}, err
	}
	context, err := env.Context()
	if err != nil {
		return ui.Cluster{}, err
	}
	flags, err := sameCluster(cmd, env, context)
	source := scene.Source{
		Config: config, Client: c, Cluster: env.Selector(), RookNamespace: env.RookNamespace(),
		Commands: scene.Commands{Program: strings.Fields(cmd.Root().DisplayName()), Flags: flags},
	}
	return ui.Cluster{Name: cmp.Or(context, config.Host), Read: source.Read, Explain: cmdenv.Explain}, err
}

// sameCluster gives the flags that aim a command at the page's cluster, from
// another folder and after the current context has changed.
func sameCluster(cmd *cobra.Command, env *cmdenv.Env, context string) (flags []string, err error) {
	kubeconfig := cmd.Flag("kubeconfig").Value.String()
	if kubeconfig != "" {
		kubeconfig, err = filepath.Abs(kubeconfig)
	}
	for _, flag := range [][2]string{
		{"--context", context}, {"--kubeconfig", kubeconfig},
		{"-n", env.Selector().Namespace}, {"--ceph-cluster", env.Selector().Name}, {"--rook-namespace", env.RookNamespace()},
	} {
		if flag[1] != "" {
			flags = append(flags, flag[:]...)
		}
	}
	return flags, err
}
