// Package cli is the command line: it puts the nouns together and turns errors into exit codes.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stowage-dev/stowage/internal/ceph/spec"
	"github.com/stowage-dev/stowage/internal/cli/apply"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/complete"
	"github.com/stowage-dev/stowage/internal/cli/cores"
	"github.com/stowage-dev/stowage/internal/cli/device"
	"github.com/stowage-dev/stowage/internal/cli/doctor"
	"github.com/stowage-dev/stowage/internal/cli/drivegroup"
	"github.com/stowage-dev/stowage/internal/cli/host"
	"github.com/stowage-dev/stowage/internal/cli/install"
	"github.com/stowage-dev/stowage/internal/cli/osd"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/cli/plan"
	"github.com/stowage-dev/stowage/internal/cli/pool"
	"github.com/stowage-dev/stowage/internal/cli/service"
	"github.com/stowage-dev/stowage/internal/cli/status"
	"github.com/stowage-dev/stowage/internal/cli/ui"
	"github.com/stowage-dev/stowage/internal/cli/volume"
	"github.com/stowage-dev/stowage/internal/gluster/kadalu"
	"github.com/stowage-dev/stowage/internal/version"
)

// NewRoot returns the tree of commands.
func NewRoot(env *cmdenv.Env) *cobra.Command {
	root := cmdenv.Group("stowage", "Run storage on bare-metal Kubernetes")
	add := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	add("See",
		status.New(env),
		service.NewList(env),
		service.NewPS(env),
		ui.New(env),
	)
	var groups drivegroup.Reader
	kinds := apply.Kinds{
		spec.TypeOSD: groups.Step, drivegroup.Kind: groups.Step,
		pool.Kind: pool.Step, kadalu.StorageKind.Kind: pool.KadaluStep,
		cores.Kind: cores.Step,
	}
	add("Declare",
		apply.New(env, kinds, drivegroup.NewApply(env)),
		apply.NewDiff(env, kinds),
		service.NewRemove(env, drivegroup.Remove),
		service.NewRestart(env),
		service.NewDaemon(env, drivegroup.NewAdd(env)),
	)
	add("Plan", plan.New(env, cores.NewPlan(env)))
	add("Hosts and disks",
		host.New(env),
		device.New(env),
		osd.New(env),
	)
	add("Pools", pool.New(env), volume.New(env))
	add("Cores", cores.New(env), cores.NewIsolate(env))
	add("Stowage itself",
		install.NewInstall(env),
		install.NewUninstall(env),
		doctor.New(env),
		doctor.NewBundle(env),
		newVersion(env),
	)
	root.SetOut(env.Out) // the completion command keeps the stream that it is made with
	addHelp(root)
	env.AddFlags(root.PersistentFlags())
	// Ceph takes --service_name for --service-name.
	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	return root
}

// newCMK is the program where it is mounted for CMK's pods, which pass --namespace.
func newCMK(env *cmdenv.Env) *cobra.Command {
	root := cores.NewCMK(env)
	root.Version = "Stowage " + version.String()
	root.PersistentFlags().String("namespace", "", "accepted for CMK's sake")
	return root
}

func newVersion(env *cmdenv.Env) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version of this program",
		Example: "  stowage version",
		Args:    cobra.NoArgs,
		Run:     func(*cobra.Command, []string) { fmt.Fprintln(env.Out, version.String()) },
	}
}

// Run carries out a command line, program name first, and returns the exit code.
func Run(ctx context.Context, args []string, in io.Reader, out, errOut io.Writer) int {
	ctrllog.SetLogger(logr.Discard())
	build := NewRoot
	if filepath.Base(args[0]) == "cmk" {
		build = newCMK
	}
	env := cmdenv.New(in, out, errOut)
	root := build(env)
	if strings.Contains(args[0], "kubectl-stowage") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl stowage"}
		spellAsPlugin(root)
	}
	root.SetArgs(args[1:])
	if strings.HasPrefix(filepath.Base(args[0]), "kubectl_complete-") {
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, args[1:]...))
	}
	root.SetIn(in)
	root.SetOut(out)
	root.SetErr(errOut)
	root.SilenceErrors, root.SilenceUsage = true, true

	// Whatever fails before a command starts is a fault of the command line.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Name() == cobra.ShellCompRequestCmd {
			return complete.Attach(root, env)
		}
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if _, usage := errors.AsType[cmdenv.UsageError](err); usage || !started {
		fmt.Fprintf(errOut, "error: %s\nSee `%s --help`.\n", output.Text(err.Error()), cmd.CommandPath())
		return cmdenv.ExitUsage
	}
	code := cmdenv.ExitFailed
	if exit, ok := errors.AsType[*cmdenv.ExitError](err); ok {
		if code = exit.Code; exit.Err == nil {
			return code
		}
	}
	fmt.Fprintln(errOut, "error:", output.Text(cmdenv.Explain(err)))
	return code
}
