package operation

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/pooltask"
	"github.com/stowage-dev/stowage/internal/gluster/spread"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/printable"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// BricksOfSet lists the positions of a set's bricks.
func BricksOfSet(spec *v1alpha1.StoragePoolSpec, set int) []int {
	var indexes []int
	for offset := range spec.SetSize() {
		indexes = append(indexes, set*spec.SetSize()+offset)
	}
	return indexes
}

func (p *Pass) putSets(ctx context.Context, state v1alpha1.SetState, sets ...int) error {
	return p.EditPoolStatus(ctx, func(live *v1alpha1.StoragePool) {
		for _, set := range sets {
			live.Status.PutSet(set, state)
		}
	})
}

// switchSets puts sets into a state, and waits until every mount has taken that up.
func (p *Pass) switchSets(ctx context.Context, state v1alpha1.SetState, sets ...int) (*reconcile.Outcome, error) {
	if err := p.putSets(ctx, state, sets...); err != nil {
		return nil, err
	}
	want := volfile.ShapeOf(p.Pool)
	return p.awaitMounts(ctx, "cat", volfile.ShapeFile(p.Pool.Name), func(text string) bool {
		return volfile.ParseShape([]byte(text)).Equal(want)
	})
}

// dropSets takes sets that no client has out of the pool for good. The pool controller stops their bricks.
func (p *Pass) dropSets(ctx context.Context, sets ...int) error {
	err := p.editPool(ctx, func(after *v1alpha1.StoragePool) error {
		before := after.DeepCopy()
		for _, set := range sets {
			if set < after.Spec.Sets() && after.SetState(set) != v1alpha1.SetRemoved {
				after.Spec.RemovedSets = append(after.Spec.RemovedSets, int32(set))
			}
		}
		_, err := kube.Patch(ctx, p.Live, before, after)
		return err
	})
	if err != nil {
		return err
	}
	return p.putSets(ctx, v1alpha1.SetRemoved, sets...)
}

// AskBricks returns the way to have a pool's bricks carry out requests in their pods.
func (c Cluster) AskBricks(of *v1alpha1.StoragePool) pooltask.Ask {
	return func(ctx context.Context, index int, request pooltask.Request) (answer pooltask.Answer, err error) {
		members := pool.Members(of)
		at := slices.IndexFunc(members, func(m pool.Member) bool { return m.Index == index })
		if at < 0 {
			return answer, reconcile.Refusef("pool %s has no %s", of.Name, brick.Name(index))
		}
		var pod corev1.Pod
		if err := c.Live.Get(ctx, client.ObjectKey{Namespace: c.Settings.Namespace, Name: members[at].PodName()}, &pod); err != nil {
			return answer, fmt.Errorf("%s: %w", members[at], err)
		}
		command, err := request.Command()
		if err != nil {
			return answer, err
		}
		text, err := c.Exec(ctx, &pod, command...)
		switch {
		case err != nil && members[at].Status.Outdated:
			return answer, fmt.Errorf("%s runs an older release, which `stowage pool set %s --restart` replaces: %w", members[at], of.Name, err)
		case err != nil:
			return answer, fmt.Errorf("%s: %w", members[at], err)
		}
		err = json.Unmarshal([]byte(text), &answer)
		return answer, err
	}
}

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
