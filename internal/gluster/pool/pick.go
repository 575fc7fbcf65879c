package pool

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// Candidate is a disk that could become a brick.
type Candidate struct {
	Node string
	Disk v1alpha1.Disk
}

// Candidates lists the blank disks that nothing has claimed or selects, on the nodes that take pods.
func (a Admission) Candidates(ctx context.Context) ([]Candidate, error) {
	var nodes corev1.NodeList
	var reported v1alpha1.StorageNodeList
	if err := a.Live.List(ctx, &nodes); err != nil {
		return nil, err
	}
	if err := a.Live.List(ctx, &reported); err != nil {
		return nil, err
	}
	usable := map[string]bool{}
	for _, node := range nodes.Items {
		// A node that is not ready has a taint too.
		usable[node.Name] = !node.Spec.Unschedulable &&
			!slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule })
	}
	var candidates []Candidate
	for _, node := range reported.Items {
		// A blank disk there may be the one that a replacement waits for.
		if !usable[node.Name] || len(node.Spec.AwaitingDisk) > 0 {
			continue
		}
		for _, disk := range node.Status.Disks {
			if _, claimed := node.Claim(disk.ID); claimed || !disk.Available() {
				continue
			}
			if user, err := a.Others.Selects(ctx, node.Name, &disk); err != nil {
				return nil, err
			} else if user == "" {
				candidates = append(candidates, Candidate{node.Name, disk})
			}
		}
	}
	return candidates, nil
}

// Pick chooses the disks of a pool, each set's on distinct nodes and with its smallest
// last. It takes large disks, and solid-state ones, else spinning ones, before a mix.
func Pick(candidates []Candidate, sets, setSize int) ([]Candidate, error) {
	for _, unwanted := range []func(Candidate) bool{
		func(c Candidate) bool { return c.Disk.Rotational },
		func(c Candidate) bool { return !c.Disk.Rotational },
		func(Candidate) bool { return false },
	} {
		if picked := pickSets(slices.DeleteFunc(slices.Clone(candidates), unwanted), sets, setSize); picked != nil {
			return picked, nil
		}
	}
	return nil, fmt.Errorf("the pool needs %d free disks, %d to a set and each of a set on another host, but there are %d on %d hosts; "+
		"`stowage device ls` says why a disk is not free. Also passed over are disks that Rook selects, and hosts that are tainted, cordoned "+
		"or waiting for an OSD's new disk. --path or --pvc needs no disk", sets*setSize, setSize, len(candidates), len(byNode(candidates)))
}

func largestFirst(a, b Candidate) int {
	return cmp.Or(cmp.Compare(b.Disk.SizeBytes, a.Disk.SizeBytes), cmp.Compare(a.Node, b.Node), cmp.Compare(a.Disk.ID, b.Disk.ID))
}

func byNode(candidates []Candidate) map[string][]Candidate {
	nodes := map[string][]Candidate{}
	for _, c := range slices.SortedFunc(slices.Values(candidates), largestFirst) {
		nodes[c.Node] = append(nodes[c.Node], c)
	}
	return nodes
}

func pickSets(candidates []Candidate, sets, setSize int) []Candidate {
	nodes := byNode(candidates)
	var picked []Candidate
	for left := sets; left > 0; left-- {
		if len(nodes) < setSize {
			return nil
		}
		// Drawing on the nodes with the most disks first leaves enough nodes for the later sets.
		order := slices.SortedFunc(maps.Values(nodes), func(a, b []Candidate) int {
			return cmp.Or(cmp.Compare(min(len(b), left), min(len(a), left)), largestFirst(a[0], b[0]))
		})
		var set []Candidate
		for _, disks := range order[:setSize] {
			set = append(set, disks[0])
			if nodes[disks[0].Node] = disks[1:]; len(disks) == 1 {
				delete(nodes, disks[0].Node)
			}
		}
		slices.SortFunc(set, largestFirst)
		picked = append(picked, set...)
	}
	return picked
}
