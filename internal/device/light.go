package device

import (
	"context"
	"errors"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/claim"
	"github.com/stowage-dev/stowage/internal/nodetask"
)

// Light switches a light and returns what the node said. With forget, a light that cannot be put out is no longer listed.
func (t Tasks) Light(ctx context.Context, disk Located, kind v1alpha1.LightKind, on, forget bool) (string, error) {
	light := v1alpha1.Light{DiskID: disk.ID, Kind: kind, Slot: disk.Slot}
	record := func(on bool) error {
		return claim.Change(ctx, t.Live, disk.Node.Name, func(node *v1alpha1.StorageNode) error { node.SetLight(light, on); return nil })
	}
	// Recorded first, so that an interrupted command leaves no light unlisted.
	if on {
		if err := record(true); err != nil {
			return "", err
		}
	}
	status, err := t.run(ctx, disk, nodetask.Light{DiskID: disk.ID, Slot: disk.Slot, Kind: kind, On: on})
	if failed := status.State == nodetask.Failed; on && failed || !on && (err == nil || failed && forget) {
		err = errors.Join(err, record(false))
	}
	return status.Output, err
}
