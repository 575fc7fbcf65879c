package controller

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cores/layout"
)

// checkAllocatable warns if the scheduler would place more requests for cpu on a node than its
// shared CPUs can serve. Pods of the shared and storage pools request cpu too, so those count.
func checkAllocatable(node *corev1.Node, assignment *v1alpha1.CoreAssignment) []v1alpha1.CoreProblem {
	common := 0
	for _, pool := range assignment.Pools {
		if !layout.Exclusive(pool.Name) {
			common += layout.CPUs(pool.Cores...).Size()
		}
	}
	allocatable := node.Status.Allocatable.Cpu()
	excess := allocatable.MilliValue() - 1000*int64(common)
	if excess <= 0 {
		return nil
	}
	return []v1alpha1.CoreProblem{{Reason: "AllocatableCPU", Message: fmt.Sprintf(
		"the scheduler counts %s allocatable cpu, but the infra, shared and storage pools have %d; add %s to the cpu of the kubelet's systemReserved",
		allocatable, common, resource.NewMilliQuantity(excess, resource.DecimalSI))}}
}
