package operation

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/spread"
	"github.com/stowage-dev/stowage/internal/printable"
)

// Owners has the PersistentVolumes of a pool, by the names of their directories.
type Owners map[string]corev1.PersistentVolume

// OwnersOf reads a pool's Owners.
func OwnersOf(ctx context.Context, c client.Reader, of *v1alpha1.StoragePool) (Owners, error) {
	volumes, err := pool.Volumes(ctx, c)
	owners := Owners{}
	for _, volume := range volumes[of.Name] {
		handle := volume.Spec.CSI.VolumeHandle
		if of.Spec.SingleVolume {
			handle = ""
		}
		owners[handle[strings.LastIndex(handle, "/")+1:]] = volume
	}
	return owners, err
}

// Of returns the volume that a path of the pool is in, and its claim as NAMESPACE/NAME. Either may be empty.
func (o Owners) Of(path string) (volume, claim string) {
	parts := append(strings.Split(strings.TrimPrefix(path, "/"), "/"), "", "", "")
	name := parts[3] // where Kadalu has it
	if _, whole := o[""]; whole {
		name = ""
	} else if parts[0] == "volumes" {
		name = parts[1]
		volume = name
	}
	if found, known := o[name]; known {
		if volume = found.Name; found.Spec.ClaimRef != nil {
			claim = found.Spec.ClaimRef.Namespace + "/" + found.Spec.ClaimRef.Name
		}
	}
	return volume, claim
}

// nameLeft names the first few files that a mover left, with their claims.
func (p *Pass) nameLeft(ctx context.Context, left spread.Left) (string, error) {
	const shown = 3
	owners, err := OwnersOf(ctx, p.Live, p.Pool)
	var names []string
	for _, stuck := range left.First[:min(shown, len(left.First))] {
		name := fmt.Sprintf("%.300q", stuck.Path)
		if _, claim := owners.Of(stuck.Path); claim != "" {
			name += " of claim " + claim
		}
		names = append(names, name+" "+stuck.Why)
	}
	return printable.FewOf(names, int(left.Count)), err
}
