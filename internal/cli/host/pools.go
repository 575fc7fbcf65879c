package host

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/kube"
)

// poolsMaintenance marks a Node in maintenance where there is no Ceph. No namespace has a dot in its name.
const poolsMaintenance = inventory.MaintenancePrefix + "storage.pools"

func listPools(ctx context.Context, env *cmdenv.Env) ([]v1alpha1.StoragePool, error) {
	c, err := env.Client()
	if err != nil {
		return nil, err
	}
	var pools v1alpha1.StoragePoolList
	if err := c.List(ctx, &pools); err != nil && !meta.IsNoMatchError(err) {
		return nil, err
	}
	for i := range pools.Items {
		if err := forgetEnded(ctx, c, &pools.Items[i].Status); err != nil {
			return nil, err
		}
	}
	return pools.Items, nil
}

// forgetEnded drops the name of an operation that is done or gone. A pool keeps it until the operation's Jobs are removed.
func forgetEnded(ctx context.Context, c client.Reader, status *v1alpha1.StoragePoolStatus) error {
	if status.Operation == "" {
		return nil
	}
	var op v1alpha1.PoolOperation
	err := c.Get(ctx, client.ObjectKey{Name: status.Operation}, &op)
	if apierrors.IsNotFound(err) || op.Finished() {
		status.Operation = ""
	}
	return client.IgnoreNotFound(err)
}

// spareBricks counts the bricks on some hosts, or says why a pool cannot do without them.
func spareBricks(pools []v1alpha1.StoragePool, hosts []string) (bricks int, err error) {
	for i := range pools {
		if err := pool.CanSpare(&pools[i], hosts...); err != nil {
			return 0, err
		}
		bricks += len(pool.On(&pools[i], hosts...))
	}
	return bricks, nil
}

// checkNoBricks says how to move each brick that a host still has. Only the user knows where to.
func checkNoBricks(pools []v1alpha1.StoragePool, host string) error {
	var advice []string
	for i, p := range pools {
		for _, m := range pool.On(&pools[i], host) {
			how := fmt.Sprintf("stowage pool replace-brick %s %d --device HOST:DEVICE", p.Name, m.Index)
			switch {
			case m.Index == volfile.Tiebreaker:
				how = "it cannot be moved"
			case p.Spec.Type == v1alpha1.PoolReplica1:
				how = "it is the only copy; see `stowage pool expand --help`"
			}
			advice = append(advice, fmt.Sprintf("\n  %s of pool %s: %s", m, p.Name, how))
		}
	}
	if len(advice) > 0 {
		return fmt.Errorf("host %s still has bricks, each of which needs other storage:%s", host, strings.Join(advice, ""))
	}
	return nil
}

// markForPools puts a host into maintenance or takes it out, and tells whether that is a change.
func markForPools(ctx context.Context, env *cmdenv.Env, host string, enter, dryRun bool) (changed bool, err error) {
	c, err := env.Client()
	if err != nil {
		return false, err
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: host}}
	_, err = kube.Update(ctx, c, node, func() error {
		switch changed = metav1.HasAnnotation(node.ObjectMeta, poolsMaintenance) != enter; {
		case dryRun:
		case enter:
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, poolsMaintenance, "")
		default:
			delete(node.Annotations, poolsMaintenance)
		}
		return nil
	})
	return changed, err
}
