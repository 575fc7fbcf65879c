package osd

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
)

// rookPatience is how long Rook gets to accept a request. It refuses only in its log.
const rookPatience = 5 * time.Minute

var firstRookWithFlow = version.MajorMinor(1, 21)

// rookCanReplace tells whether Rook has a replacement flow, and would carry this one to its end.
func rookCanReplace(cluster rook.Cluster, deployment *appsv1.Deployment, want intent) bool {
	if deployment == nil || want.osd.Deployment == nil || want.osd.Deployment.Fenced || !want.replacing() {
		return false
	}
	running, err := version.ParseGeneric(deployment.Labels[rook.VersionLabel])
	if err != nil || running.LessThan(firstRookWithFlow) {
		return false
	}
	_, newDB := want.oldDB()
	deviceSets, _, _ := unstructured.NestedSlice(cluster.Object, "spec", "storage", "storageClassDeviceSets")
	unwatched, _, _ := unstructured.NestedBool(cluster.Object, "spec", "healthCheck", "daemonHealth", "osd", "disabled")
	return !newDB && len(want.data().Neighbours) == 0 && len(deviceSets) == 0 && !unwatched
}

// delegate has Rook drain, stop and destroy the OSD. The disks are ours again after
// that: Rook would pair the id with any blank disk, and it wipes and lights nothing.
func (p *pass) delegate(ctx context.Context) (step, error) {
	seen, err := p.lookForOurs(ctx)
	if err != nil {
		return "", err
	}
	deployment, err := p.deployment(ctx)
	switch {
	case err != nil:
		return "", err
	case deployment == nil:
		return v1alpha1.StepDraining, nil
	case seen.holder != theOSD:
		p.drained()
		p.destroyed()
		return v1alpha1.StepDeselecting, nil
	}
	accepted := deployment.Annotations[rook.ReplaceInProgress] != ""
	if ignored := !accepted && p.inStep() > rookPatience; ignored || p.spec.Force {
		if ignored {
			p.note("Rook did not take up the replacement, so Stowage did it")
		}
		return v1alpha1.StepDraining, p.withdraw(ctx)
	}
	if _, err := p.changeDeployment(ctx, func(d *appsv1.Deployment) {
		metav1.SetMetaDataAnnotation(&d.ObjectMeta, RemovalKey, p.removal.Name)
		metav1.SetMetaDataAnnotation(&d.ObjectMeta, rook.ReplaceRequested, fmt.Sprintf("yes-really-replace-osd-%d", p.spec.OSDID))
	}); err != nil {
		return "", err
	}
	if !accepted {
		return "", wait(pollRetry, ReasonWaitOnRook, "asked Rook to replace osd.%d", p.spec.OSDID)
	}
	if *deployment.Spec.Replicas > 0 {
		return "", p.awaitPGs(ctx, seen, false)
	}
	p.drained()
	return "", wait(pollRetry, ReasonWaitOnRook, "Rook has stopped osd.%d, and destroys it next", p.spec.OSDID)
}

// withdraw takes back our request to Rook, if we made one, and pauses until Rook has let go.
func (p *pass) withdraw(ctx context.Context) error {
	deployment, err := p.changeDeployment(ctx, func(d *appsv1.Deployment) {
		delete(d.Annotations, rook.ReplaceRequested)
		if d.Annotations[rook.ReplaceInProgress] == "" {
			delete(d.Annotations, RemovalKey)
		}
	})
	if err == nil && deployment != nil && deployment.Annotations[rook.ReplaceInProgress] != "" {
		return wait(pollRetry, ReasonWaitOnRook, "waiting for Rook to cancel its replacement of osd.%d", p.spec.OSDID)
	}
	return err
}
