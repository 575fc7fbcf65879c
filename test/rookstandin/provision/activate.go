package provision

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/stowage-dev/stowage/test/rookstandin/cephcli"
)

// DataDir is where an OSD's pod has the daemon's files.
func DataDir(id string) string { return "/var/lib/ceph/osd/ceph-" + id }

// Activate fills an OSD's data folder from the label of its disk.
func Activate(ctx context.Context, id, uuid, lastPath string) error {
	device, err := findOSD(ctx, uuid, lastPath)
	if err != nil {
		return fmt.Errorf("no disk found with OSD ID %s: %w", id, err)
	}
	dir := DataDir(id)
	block := filepath.Join(dir, "block")
	if err := errors.Join(
		os.RemoveAll(block),
		run(ctx, "ceph-bluestore-tool", "prime-osd-dir", "--no-mon-config", "--path", dir, "--dev", device),
		os.Symlink(device, block),
	); err != nil {
		return err
	}
	// Like Rook, this hands a new key to an OSD that was destroyed or purged, which is how such an OSD comes back.
	keyring, err := cephcli.FromEnv().Run(ctx, "auth", "get-or-create", "osd."+id, "mon", "allow profile osd", "mgr", "allow profile osd", "osd", "allow *")
	if err != nil {
		slog.WarnContext(ctx, "keeping the key that is on the disk", "error", err)
	} else if err := os.WriteFile(filepath.Join(dir, "keyring"), []byte(keyring), 0o600); err != nil {
		return err
	}
	return run(ctx, "chown", "--recursive", "ceph:ceph", dir, device)
}

// findOSD looks at the other disks, as Rook does, if the one with the last known name is not the OSD's.
func findOSD(ctx context.Context, uuid, lastPath string) (string, error) {
	disks, err := listDisks()
	if err != nil {
		return "", err
	}
	for _, d := range append([]disk{{name: filepath.Base(lastPath)}}, disks...) {
		if label, ok := d.label(ctx); ok && label.UUID == uuid {
			return d.path(), nil
		}
	}
	return "", fmt.Errorf("none has the uuid %s", uuid)
}

func run(ctx context.Context, program string, args ...string) error {
	_, err := cephcli.Output(exec.CommandContext(ctx, program, args...))
	return err
}
