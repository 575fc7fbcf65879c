package cores

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
)

func newDescribe(env *cmdenv.Env) *cobra.Command {
	var listing cmdenv.Listing
	cmd := &cobra.Command{
		Use:   "describe [HOST...]",
		Short: "Draw the hosts' sockets, cores, pools, holders and disks",
		Example: `  # The hosts that have a layout, or all hosts if none has
  stowage cores describe

  # One host, for a program
  stowage cores describe node1 -o json`,
		RunE: func(cmd *cobra.Command, names []string) error {
			return env.List(cmd.Context(), listing, func(ctx context.Context, w io.Writer) error {
				live, err := readCluster(ctx, env)
				if err != nil {
					return err
				}
				reports, err := live.reports(names)
				if err != nil {
					return err
				}
				if listing.Format.Structured() {
					return listing.Format.Encode(w, reports)
				}
				return printReports(w, reports)
			})
		},
	}
	listing.AddFlags(cmd.Flags())
	return cmd
}

func (c cluster) reports(names []string) ([]report, error) {
	reports := []report{}
	for _, name := range names {
		h, err := c.find(name)
		if err != nil {
			return nil, err
		}
		reports = append(reports, newReport(h, c.layouts))
	}
	if len(names) > 0 {
		return reports, nil
	}
	for i := range c.hosts {
		reports = append(reports, newReport(&c.hosts[i], c.layouts))
	}
	if divided := slices.DeleteFunc(slices.Clone(reports), func(r report) bool { return r.State == "" }); len(divided) > 0 {
		return divided, nil
	}
	return reports, nil
}

func printReports(w io.Writer, reports []report) error {
	if len(reports) == 0 {
		fmt.Fprintln(w, "No hosts")
	}
	for i := range reports {
		if i > 0 {
			fmt.Fprintln(w)
		}
		if err := reports[i].print(w); err != nil {
			return err
		}
	}
	return nil
}

func (r *report) print(w io.Writer) error {
	line := func(label, text string) {
		if text != "" {
			fmt.Fprintf(w, "%-9s%s\n", label, output.Line(text))
		}
	}
	line("Host", r.Host)
	line("Layout", cmp.Or(r.Layout, "none; `stowage cores init` makes one"))
	line("State", output.Join(": ", string(r.State), r.Message))
	line("Runtime", r.Runtime)
	if r.Drift.Found > 0 {
		line("Drift", output.Join("; last: ", fmt.Sprintf("%d found, %d repaired", r.Drift.Found, r.Drift.Repaired), r.Drift.Last))
	}
	for _, fault := range r.Checks.Errors {
		line("Fault", fault)
	}
	for _, warning := range r.Warnings {
		line("Warning", warning.Message)
	}
	if len(r.Topology.Cores) == 0 {
		line("CPUs", "not reported; check the host's agent")
		return nil
	}
	fmt.Fprintln(w)
	return r.picture.draw(w)
}
