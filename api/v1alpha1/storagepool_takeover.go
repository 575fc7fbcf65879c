package v1alpha1

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// HoldVolumesAnnotation on a pool keeps the provisioner from making or changing its
// volumes, while those that it brought along get their records and PersistentVolumes.
const HoldVolumesAnnotation = "stowage.dev/hold-volumes"

// SharesNodes tells whether the spec needs AllowSharedNodes.
func (s *StoragePoolSpec) SharesNodes() bool { return s.SharedNode() != "" }

// SharedNode names a node that has two members of one set, or nothing.
func (s *StoragePoolSpec) SharedNode() string {
	for set := range slices.Chunk(s.Bricks, max(s.SetSize(), 1)) {
		seen := map[string]bool{}
		if s.Tiebreaker != nil {
			seen[s.Tiebreaker.Node] = true
		}
		for _, brick := range set {
			if brick.Node != "" && seen[brick.Node] {
				return brick.Node
			}
			seen[brick.Node] = true
		}
	}
	return ""
}

// Portable returns the spec without what belongs to one cluster: where the bricks are, and how their pods run.
func (s *StoragePoolSpec) Portable() *StoragePoolSpec {
	spec := s.DeepCopy()
	spec.VolumeID, spec.Suspend, spec.Tolerations, spec.Resources = "", false, nil, corev1.ResourceRequirements{}
	spec.Bricks, spec.Tiebreaker = nil, nil
	return spec
}
