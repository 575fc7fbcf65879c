package device

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/osd"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/device"
	"github.com/stowage-dev/stowage/internal/nodetask"
	"github.com/stowage-dev/stowage/internal/size"
)

const freshLookPatience = 30 * time.Second

type zapOptions struct {
	env         *cmdenv.Env
	tasks       device.Tasks
	host        inventory.Host
	dryRun, yes bool
}

func newZap(env *cmdenv.Env) *cobra.Command {
	o := zapOptions{env: env}
	cmd := &cobra.Command{
		Use:   "zap HOST DEVICE",
		Short: "Wipe a disk that is not in use",
		Long: `Erase a disk's partition tables, file system marks and Ceph labels, and read it back.
No flag wipes a disk that is in use. The disk is then held until you release it.`,
		Example: `  stowage device zap node1 /dev/sdc
  stowage device release node1 /dev/sdc`,
	}
	withDisk(cmd, 0, func(host, disk string, _ []string) error { return o.run(cmd.Context(), host, disk) })
	cmdenv.AddDryRun(cmd.Flags(), &o.dryRun)
	cmdenv.AddYes(cmd.Flags(), &o.yes)
	cmd.Flags().BoolVar(&o.yes, "force", false, "Ceph's name for --yes")
	cmd.Flags().Bool("wait", true, "stay until the disk is wiped, as this command always does")
	return cmd
}

func (o *zapOptions) run(ctx context.Context, host, name string) error {
	hosts, err := o.env.Hosts(ctx)
	if err != nil {
		return err
	}
	if o.host, err = inventory.Find(hosts, host); err != nil {
		return err
	}
	if o.tasks, err = tasksOf(ctx, o.env); err != nil {
		return err
	}
	disk, err := o.check(ctx, name)
	if err != nil {
		return err
	}
	describe(o.env.Out, disk)
	if err := warnIfSelected(ctx, o.env, o.tasks, o.host, disk); err != nil || o.dryRun {
		return err
	}
	if err := o.env.Confirm(ctx, o.yes, "This erases the disk for good."); err != nil {
		return err
	}
	// The question may have stood for hours.
	again, err := o.check(ctx, disk.ID)
	if err != nil {
		return err
	}
	if !reflect.DeepEqual(nodetask.TargetOf(again.Disk), nodetask.TargetOf(disk.Disk)) {
		return fmt.Errorf("%s has changed since it was listed, and nothing was wiped; run the command again", disk)
	}
	said, err := o.tasks.Zap(ctx, again)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(o.env.Out, "%s\nThe disk is held until `stowage device release %s %s`.\n", output.Text(said), host, disk.Path())
	return err
}

// check takes a fresh look at the disk, and refuses it if it is in use.
func (o *zapOptions) check(ctx context.Context, name string) (device.Located, error) {
	if !o.dryRun {
		silent, err := inventory.Refresh(ctx, o.tasks.Live, []inventory.Host{o.host}, freshLookPatience)
		if err != nil {
			return device.Located{}, err
		}
		if len(silent) > 0 || o.host.Status == inventory.Offline {
			return device.Located{}, fmt.Errorf("the agent on %s does not answer, and nothing was wiped; see `stowage status`", o.host.Hostname)
		}
	}
	disk, err := device.Find(ctx, o.tasks.Live, o.host.Hostname, name)
	if err != nil {
		return disk, err
	}
	alive, err := o.liveOSDs(ctx, disk)
	if err != nil {
		return disk, fmt.Errorf("%s has OSD labels and is not wiped, since Ceph cannot say whether it needs them: %w", disk, err)
	}
	if why := device.InUse(disk, func(label v1alpha1.OSDVolume) bool { return alive[label.UUID] }); why != "" {
		return disk, fmt.Errorf("%s is not wiped: %s", disk, why)
	}
	removals, err := osd.List(ctx, o.tasks.Live, "")
	for _, removal := range removals {
		if slices.ContainsFunc(disk.OSDs, func(label v1alpha1.OSDVolume) bool { return osd.Reuses(removal, label) }) {
			return disk, fmt.Errorf("%s is not wiped: the replacement of osd.%d will use its volume there again; see `stowage osd rm status`", disk, removal.Spec.OSDID)
		}
	}
	return disk, err
}

// liveOSDs asks every cluster that the disk's labels could belong to, whichever one the flags chose.
func (o *zapOptions) liveOSDs(ctx context.Context, disk device.Located) (map[string]bool, error) {
	clusters, err := rook.ListClusters(ctx, o.tasks.Live)
	if err != nil {
		return nil, err
	}
	alive := map[string]bool{}
	for _, cluster := range clusters {
		if !slices.ContainsFunc(disk.OSDs, func(label v1alpha1.OSDVolume) bool {
			return label.ClusterFSID == "" || cluster.FSID() == "" || label.ClusterFSID == cluster.FSID()
		}) {
			continue
		}
		ceph, err := o.env.CephOf(ctx, cluster)
		if err != nil {
			return nil, err
		}
		osdMap, err := ceph.OSDMap(ctx)
		if err != nil {
			return nil, err
		}
		for _, entry := range osdMap.OSDs {
			alive[entry.UUID] = true
		}
	}
	return alive, nil
}

func describe(w io.Writer, disk device.Located) {
	var holds []string
	for _, signature := range nodetask.TargetOf(disk.Disk).Signatures {
		holds = append(holds, signature.Type)
	}
	holds = slices.Compact(holds)
	if len(disk.Partitions) > 0 {
		holds = append(holds, output.Count(len(disk.Partitions), "partition"))
	}
	for _, label := range disk.OSDs {
		holds = append(holds, fmt.Sprintf("OSD %s, which no cluster here has", label.UUID))
	}
	fmt.Fprintln(w, output.Line(fmt.Sprintf("Wipe %s: %s", disk, output.Join(", ", disk.Model, size.Format(disk.SizeBytes), disk.ID))))
	fmt.Fprintln(w, "  holds", output.Line(cmp.Or(strings.Join(holds, ", "), "nothing that is recognised")))
}

func warnIfSelected(ctx context.Context, env *cmdenv.Env, tasks device.Tasks, host inventory.Host, disk device.Located) error {
	clusters, err := rook.ListClusters(ctx, tasks.Live)
	if err != nil {
		return err
	}
	for _, cluster := range clusters {
		storage, err := cluster.Storage()
		if err != nil {
			return err
		}
		if why, selected := storage.On(rook.Host{Name: host.Hostname, Hostname: host.KubeHostname}).Selects(&disk.Disk); selected {
			env.Warnf("%s selects the disk by %s, so Rook will make an OSD of it once it is blank", cluster, why)
		}
	}
	return nil
}
