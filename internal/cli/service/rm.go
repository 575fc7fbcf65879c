package service

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	cephservice "github.com/stowage-dev/stowage/internal/ceph/service"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
)

// RemoveDriveGroup removes the drive group of a service name such as "osd.fast", and tells whether there was one.
type RemoveDriveGroup func(ctx context.Context, env *cmdenv.Env, name string, dryRun bool) (found bool, err error)

type remove struct {
	env *cmdenv.Env
	cmdenv.Change
	deleteData, yes bool
}

// NewRemove returns `rm`.
func NewRemove(env *cmdenv.Env, driveGroup RemoveDriveGroup) *cobra.Command {
	r := remove{env: env}
	cmd := &cobra.Command{
		Use:   "rm SERVICE",
		Short: "Remove a service, and keep its data",
		Long: `Remove a service, and keep its data.

The pools of a file system or an object store stay, whoever created it, unless
you pass --delete-data. Removing a drive group removes no OSD.`,
		Example: `  stowage rm mds.home

  # Erase the pools too. This lists them and asks.
  stowage rm rgw.s3 --delete-data`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if name := args[0]; strings.HasPrefix(name, "osd.") {
				return r.driveGroup(cmd.Context(), name, driveGroup)
			}
			return r.service(cmd.Context(), args[0])
		},
	}
	r.AddFlags(cmd.Flags())
	cmdenv.AddYes(cmd.Flags(), &r.yes)
	cmd.Flags().BoolVar(&r.deleteData, "delete-data", false, "erase the service's pools and all that is in them")
	cmd.Flags().Bool("force", false, "accepted for Ceph's sake; it changes nothing, and never deletes data")
	return cmd
}

func (r *remove) driveGroup(ctx context.Context, name string, removeGroup RemoveDriveGroup) error {
	if r.deleteData {
		return cmdenv.Usagef("removing a drive group never removes its OSDs; leave out --delete-data")
	}
	found, err := removeGroup(ctx, r.env, name, r.DryRun)
	switch {
	case err != nil:
		return err
	case found:
		r.report(name, "removed; its OSDs stay")
	default:
		if id, err := strconv.ParseUint(strings.TrimPrefix(name, "osd."), 10, 31); err == nil {
			r.env.Warnf("rm removes drive groups; `stowage osd rm %d` removes an OSD", id)
		}
		r.report(name, noService)
	}
	return nil
}

const noService = "no change; there is no such service"

func (r *remove) service(ctx context.Context, name string) error {
	c, cluster, err := r.env.Cluster(ctx)
	if err != nil {
		return err
	}
	removal, err := cephservice.PlanRemoval(ctx, c, cluster, name, r.deleteData)
	if err != nil {
		return err
	}
	if removal == nil {
		if r.deleteData {
			r.env.Warnf("pools that an earlier removal kept are still there; to erase them, apply %s again and then remove it with --delete-data", name)
		}
		r.report(name, noService)
		return nil
	}
	for _, warning := range removal.Warnings {
		r.env.Warnf("%s: %s", name, warning)
	}
	outcome := "removed"
	if r.deleteData {
		outcome += ", and its pools with it"
		if err := r.confirm(ctx, name, removal.Erases()); err != nil {
			return err
		}
	} else if len(removal.Pools) > 0 {
		outcome += "; its pools stay"
	}
	if r.DryRun {
		r.report(name, outcome)
		return nil
	}
	if err := removal.Commit(ctx); err != nil {
		return err
	}
	r.report(name, outcome)
	if r.Wait {
		return r.env.Await(ctx, r.Timeout, removal.Progress)
	}
	return nil
}

func (r *remove) confirm(ctx context.Context, name string, erases []string) error {
	fmt.Fprintf(r.env.Err, "Removing %s erases for good:\n", output.Line(name))
	for _, item := range erases {
		fmt.Fprintln(r.env.Err, " ", output.Line(item))
	}
	return r.env.Confirm(ctx, r.yes || r.DryRun, "Erase all this?")
}

func (r *remove) report(name, outcome string) {
	if r.DryRun {
		outcome += " (dry run)"
	}
	fmt.Fprintf(r.env.Out, "%s: %s\n", output.Line(name), outcome)
}
