// Package status holds `stowage status`.
package status

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/overview"
)

// New returns `status`.
func New(env *cmdenv.Env) *cobra.Command {
	var listing cmdenv.Listing
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the cluster on one screen, and what needs attention",
		Example: `  # Health, capacity, hosts, disks and services
  stowage status

  # Everything that needs attention, however long the list
  stowage status -o wide`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return env.List(cmd.Context(), listing, func(ctx context.Context, w io.Writer) error {
				report, err := gather(ctx, env)
				if err != nil {
					return err
				}
				if listing.Format.Structured() {
					return listing.Format.Encode(w, report)
				}
				return printReport(w, report, listing.Format == output.Wide)
			})
		},
	}
	listing.AddFlags(cmd.Flags())
	return cmd
}

// addPart adds one subject to a report.
type addPart func(context.Context, *cmdenv.Env, *overview.Report) error

// parts fill the report, in the order in which their findings appear.
// Long-running work gets a part of its own here, and a line in screen.
var parts = []struct {
	name string
	add  addPart
}{
	{"hosts", addHosts},
	{"ceph", addCeph},
	{"removals", withClient((*overview.Report).AddRemovals)},
	{"pools", withClient((*overview.Report).AddPools)},
	{"cores", withClient((*overview.Report).AddLayouts)},
	{"stowage", withClient((*overview.Report).AddStowage)},
}

func gather(ctx context.Context, env *cmdenv.Env) (*overview.Report, error) {
	report := overview.NewReport()
	for _, part := range parts {
		if err := report.Forgive(part.name, part.add(ctx, env, report)); err != nil {
			return nil, err
		}
	}
	return report, report.Denied()
}

func addHosts(ctx context.Context, env *cmdenv.Env, report *overview.Report) error {
	hosts, err := env.Hosts(ctx)
	if err != nil {
		return err
	}
	report.AddHosts(hosts)
	listed, _, err := env.Devices(ctx, hosts) // the counts carry the warning that matters
	report.AddDisks(listed)
	return report.Forgive("disks", err)
}

func addCeph(ctx context.Context, env *cmdenv.Env, report *overview.Report) error {
	lister, cluster, err := env.Daemons(ctx)
	if rook.Absent(err) {
		if errors.Is(err, rook.ErrNoCluster) && env.Selector() != (rook.Selector{}) {
			report.Note("Ceph", err.Error())
		}
		return nil
	}
	if err != nil {
		return err
	}
	c, err := env.Client()
	if err != nil {
		return err
	}
	return report.AddCeph(ctx, c, lister, cluster)
}

// withClient makes a part of a method that needs nothing but the API server.
func withClient(add func(*overview.Report, context.Context, client.Reader) error) addPart {
	return func(ctx context.Context, env *cmdenv.Env, report *overview.Report) error {
		c, err := env.Client()
		if err != nil {
			return err
		}
		return add(report, ctx, c)
	}
}
