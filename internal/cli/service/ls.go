package service

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/overview"
)

type lsOptions struct {
	cmdenv.Listing
	filter overview.Filter
	export bool
}

// NewList returns `ls`.
func NewList(env *cmdenv.Env) *cobra.Command {
	var o lsOptions
	cmd := &cobra.Command{
		Use:   "ls [TYPE [NAME]]",
		Short: "List Ceph's services, with daemons running against wanted",
		Example: `  # Every service
  stowage ls

  # One object gateway
  stowage ls rgw rgw.store

  # Specs that apply takes back
  stowage ls --export > cluster.yaml`,
		Args: cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := fillFromArgs(args, cmd, "service-type", "service-name"); err != nil {
				return err
			}
			if strings.Contains(o.filter.Type, ".") {
				return cmdenv.Usagef("%q is not a type; a service's name goes in --service-name", o.filter.Type)
			}
			if err := checkType(o.filter.Type); err != nil {
				return err
			}
			render := o.list
			if o.export {
				render = o.exportSpecs
			}
			return env.List(cmd.Context(), o.Listing, func(ctx context.Context, w io.Writer) error { return render(ctx, env, w) })
		},
	}
	o.AddFlags(cmd.Flags())
	cmd.Flags().StringVar(&o.filter.Type, "service-type", "", "only the services of this type, such as rgw")
	cmd.Flags().StringVar(&o.filter.Name, "service-name", "", "only this service, such as rgw.store")
	cmd.Flags().BoolVar(&o.export, "export", false, "print only the specs, as YAML unless -o says otherwise")
	addRefresh(cmd)
	return cmd
}

func (o *lsOptions) exportSpecs(ctx context.Context, env *cmdenv.Env, w io.Writer) error {
	c, cluster, err := env.Cluster(ctx)
	if err != nil {
		return err
	}
	specs, err := overview.Specs(ctx, c, cluster, o.filter)
	if err != nil {
		return err
	}
	if !o.Format.Structured() {
		return encodeServices(w, output.YAML, specs)
	}
	return encodeServices(w, o.Format, specs)
}

func (o *lsOptions) list(ctx context.Context, env *cmdenv.Env, w io.Writer) error {
	lister, cluster, err := env.Daemons(ctx)
	if err != nil {
		return err
	}
	c, err := env.Client()
	if err != nil {
		return err
	}
	services, _, err := overview.Services(ctx, c, lister, cluster, o.filter)
	if err != nil {
		return err
	}
	if !o.Format.Structured() {
		return printServices(w, services, o.Format == output.Wide)
	}
	if o.Watch {
		for i := range services {
			services[i].Status.LastRefresh = metav1.MicroTime{} // or every look would be a change
		}
	}
	return encodeServices(w, o.Format, services)
}

// encodeServices writes a JSON array, or as Ceph does a YAML document for each service.
func encodeServices[S any](w io.Writer, format output.Format, services []S) error {
	if format != output.YAML {
		return format.Encode(w, services)
	}
	for i := range services {
		if i > 0 {
			if _, err := io.WriteString(w, format.Separator()); err != nil {
				return err
			}
		}
		if err := format.Encode(w, services[i]); err != nil {
			return err
		}
	}
	return nil
}

func printServices(w io.Writer, services []overview.Service, wide bool) error {
	if len(services) == 0 {
		_, err := io.WriteString(w, "No services reported\n")
		return err
	}
	columns := []string{"NAME", "PORTS", "RUNNING", "AGE", "PLACEMENT"}
	if wide {
		columns = append(columns, "IMAGE", "IMAGE ID")
	}
	table, now := output.NewTable(append(columns, "DETAIL")...), time.Now()
	for i := range services {
		s, status := &services[i], &services[i].Status
		placement := s.Placement.String()
		if s.Unmanaged {
			placement = "<unmanaged>"
		}
		row := []string{s.Name, output.Numbers(status.Ports), fmt.Sprintf("%d/%d", status.Running, status.Size), output.Age(status.Created.Time, now), placement}
		if wide {
			row = append(row, status.ImageName, shorten(status.ImageID))
		}
		table.Row(append(output.Dashed(row...), status.Reason)...)
	}
	return table.Print(w)
}
