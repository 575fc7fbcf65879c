package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/stowage-dev/stowage/test/rookstandin/cephcli"
)

// An Order is the input of one prepare Job.
type Order struct {
	Namespace string    `json:"namespace"`
	Node      string    `json:"node"`
	FSID      string    `json:"fsid"`
	Selection Selection `json:"selection"`
	// ReuseIDs gives the node's destroyed ids to new disks, as Rook does from v1.21.
	ReuseIDs bool `json:"reuseIDs,omitempty"`
}

// A newOSD is a blank disk that is about to be formatted.
type newOSD struct {
	disk  disk
	class string
	// id is empty for the lowest free one.
	id string
}

// Prepare makes an OSD of every blank selected disk. It then reports every OSD
// of the cluster that has a label on this node, whether selected or not and
// whether Ceph still knows it or not.
func Prepare(ctx context.Context, mailbox Mailbox, order Order) error {
	if err := mailbox.Put(ctx, Status{Stage: Orchestrating}); err != nil {
		return err
	}
	osds, err := prepare(ctx, order)
	if err != nil {
		err = fmt.Errorf("failed to configure devices: failed to initialize osd: %w", err)
		return errors.Join(err, mailbox.Put(ctx, Status{Stage: Failed, Message: err.Error()}))
	}
	return mailbox.Put(ctx, Status{Stage: Completed, OSDs: osds})
}

func prepare(ctx context.Context, order Order) ([]OSD, error) {
	disks, err := listDisks()
	if err != nil {
		return nil, err
	}
	wanted, err := choose(order.Selection, slices.DeleteFunc(slices.Clone(disks), func(d disk) bool { return !d.blank(ctx) }))
	if err != nil {
		return nil, err
	}
	if len(wanted) > 0 {
		if err := format(ctx, order, wanted); err != nil {
			return nil, err
		}
	}
	var osds []OSD
	for _, d := range disks {
		if osd, ok := d.osd(ctx, order.FSID); ok {
			osds = append(osds, osd)
		}
	}
	return osds, nil
}

func choose(selection Selection, blank []disk) ([]newOSD, error) {
	var wanted []newOSD
	for _, d := range blank {
		config, taken, err := selection.match(d)
		switch {
		case err != nil:
			slog.Warn("skipping a disk, since the filter is invalid", "disk", d.name, "error", err)
		case taken && needsLVM(config):
			return nil, fmt.Errorf("%s: %w", d.path(), errNeedsLVM)
		case taken:
			wanted = append(wanted, newOSD{disk: d, class: cmp.Or(config["deviceClass"], d.kind)})
		}
	}
	return wanted, nil
}

func format(ctx context.Context, order Order, wanted []newOSD) error {
	ceph := cephcli.FromEnv()
	if err := configureCephVolume(ctx, ceph, order.FSID); err != nil {
		return err
	}
	if order.ReuseIDs {
		tree, err := ceph.Tree(ctx)
		if err != nil {
			return err
		}
		pair(wanted, destroyedOn(order.Node, tree))
	}
	var group errgroup.Group
	for _, osd := range wanted {
		group.Go(func() error {
			args := []string{"raw", "prepare", "--bluestore", "--data", osd.disk.path(), "--crush-device-class", osd.class}
			if osd.id != "" {
				args = append(args, "--osd-id", osd.id)
			}
			slog.InfoContext(ctx, "running ceph-volume", "args", args)
			_, err := cephcli.Output(exec.CommandContext(ctx, "ceph-volume", args...))
			return err
		})
	}
	return group.Wait()
}

func configureCephVolume(ctx context.Context, ceph cephcli.Admin, fsid string) error {
	keyring, err := ceph.Run(ctx, "auth", "get-or-create", "client.bootstrap-osd", "mon", "allow profile bootstrap-osd")
	if err != nil {
		return err
	}
	return errors.Join(
		os.MkdirAll("/var/lib/ceph/bootstrap-osd", 0o755),
		os.WriteFile("/var/lib/ceph/bootstrap-osd/ceph.keyring", []byte(keyring), 0o600),
		os.WriteFile("/etc/ceph/ceph.conf", fmt.Appendf(nil, "[global]\nfsid = %s\nmon_host = %s\n", fsid, ceph.MonHost), 0o644),
	)
}

func destroyedOn(host string, tree []cephcli.TreeNode) []cephcli.TreeNode {
	bucket := slices.IndexFunc(tree, func(n cephcli.TreeNode) bool { return n.ID < 0 && n.Name == host })
	return slices.DeleteFunc(slices.Clone(tree), func(n cephcli.TreeNode) bool {
		return bucket < 0 || n.Status != "destroyed" || !slices.Contains(tree[bucket].Children, n.ID)
	})
}

// pair gives each destroyed id a disk of its class if there is one, and else any.
func pair(wanted []newOSD, destroyed []cephcli.TreeNode) {
	for _, anyClass := range []bool{false, true} {
		destroyed = slices.DeleteFunc(destroyed, func(old cephcli.TreeNode) bool {
			i := slices.IndexFunc(wanted, func(n newOSD) bool { return n.id == "" && (anyClass || n.class == old.Class) })
			if i >= 0 {
				wanted[i].id = strconv.Itoa(old.ID)
			}
			return i >= 0
		})
	}
}
