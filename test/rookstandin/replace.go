package rookstandin

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/test/rookstandin/cephcli"
	"github.com/stowage-dev/stowage/test/rookstandin/provision"
)

// The annotations of Rook's own replacement flow, on an OSD's Deployment.
const (
	replaceRequest    = "osd.rook.io/replace"
	replaceInProgress = "osd.rook.io/replace-in-progress"
	readyForSwap      = "osd.rook.io/replace-ready-for-swap"
)

// replaceTick is the time between two steps, which in Rook is a minute.
const replaceTick = 2 * time.Second

// replaceOSDs takes every replacement one step further. Like Rook, it tells of trouble only in its log.
func (o *operator) replaceOSDs(ctx context.Context, c *cluster) (time.Duration, error) {
	deployments, err := c.deployments(ctx, "osd")
	for id, deployment := range deployments {
		if err := c.replaceStep(ctx, id, deployment); err != nil {
			slog.WarnContext(ctx, "the replacement did not advance", "osd", id, "error", err)
		}
	}
	return replaceTick, err
}

func (c *cluster) replaceStep(ctx context.Context, id string, before *appsv1.Deployment) error {
	request, requested := before.Annotations[replaceRequest]
	started := before.Annotations[replaceInProgress] == "true"
	if !requested && !started || before.Annotations[readyForSwap] == "true" {
		return nil
	}
	if err := c.connect(ctx); err != nil {
		return err
	}
	after := before.DeepCopy()
	switch {
	case !started && request != "yes-really-replace-osd-"+id:
		return errors.New("the annotation does not confirm this OSD")
	case !started:
		after.Annotations[replaceInProgress], after.Labels[doNotReconcile] = "true", "true"
	default:
		if err := c.advance(ctx, id, after, requested); err != nil {
			return err
		}
	}
	_, err := kube.Patch(ctx, c, before, after)
	return err
}

// advance does what comes next in Ceph, and edits the Deployment to match.
func (c *cluster) advance(ctx context.Context, id string, deployment *appsv1.Deployment, requested bool) error {
	tree, err := c.ceph.Tree(ctx)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(tree, func(n cephcli.TreeNode) bool { return strconv.Itoa(n.ID) == id })
	switch {
	case at < 0:
		return errors.New("the OSD is not in Ceph")
	case tree[at].Status == "destroyed":
		deployment.Annotations[readyForSwap] = "true"
		return nil
	case !requested:
		delete(deployment.Annotations, replaceInProgress)
		delete(deployment.Labels, doNotReconcile)
		deployment.Spec.Replicas = new(int32(1))
		_, err = c.ceph.Run(ctx, "osd", "in", id)
		return err
	case tree[at].Reweight > 0:
		_, err = c.ceph.Run(ctx, "osd", "out", id)
		return err
	}
	if _, err := c.ceph.Run(ctx, "osd", "safe-to-destroy", id); err != nil {
		return err
	}
	if *deployment.Spec.Replicas > 0 {
		deployment.Spec.Replicas = new(int32(0))
		return nil
	}
	return c.destroy(ctx, id)
}

func (c *cluster) destroy(ctx context.Context, id string) error {
	var pods corev1.PodList
	if err := c.List(ctx, &pods, client.MatchingLabels(c.selector("osd", id))); err != nil || len(pods.Items) > 0 {
		return err
	}
	if _, err := c.ceph.Run(ctx, "osd", "down", id); err != nil {
		return err
	}
	_, err := c.ceph.Run(ctx, "osd", "destroy", id, "--yes-i-really-mean-it")
	return err
}

// replaces tells whether an OSD is the successor that a Deployment has been waiting for.
func (c *cluster) replaces(osd provision.OSD, old *appsv1.Deployment) bool {
	same := slices.Contains(old.Spec.Template.Spec.Containers[0].Env, corev1.EnvVar{Name: "ROOK_OSD_UUID", Value: osd.UUID})
	return c.release == V121 && old.Annotations[readyForSwap] == "true" && !same
}
