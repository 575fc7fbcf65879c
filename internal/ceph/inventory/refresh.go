package inventory

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

const refreshPoll = 250 * time.Millisecond

// Refresh asks the agents of these hosts for a fresh look, and names those that gave none in time.
// Hosts that are offline or have no agent are left alone.
func Refresh(ctx context.Context, c client.Client, hosts []Host, patience time.Duration) (silent []string, err error) {
	nodes, err := storageNodes(ctx, c, hosts)
	if err != nil && !meta.IsNoMatchError(err) {
		return nil, err
	}
	token := rand.Text()
	for _, host := range hosts {
		node := nodes[host.Hostname]
		if node == nil || host.Status == Offline {
			continue
		}
		before := node.DeepCopy()
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1alpha1.RefreshAnnotation, token)
		if err := c.Patch(ctx, node, client.MergeFrom(before)); err != nil {
			return nil, fmt.Errorf("ask host %s for a fresh look: %w", node.Name, err)
		}
		silent = append(silent, node.Name)
	}
	for deadline := time.Now().Add(patience); len(silent) > 0 && time.Now().Before(deadline); {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(refreshPoll):
		}
		if nodes, err = storageNodes(ctx, c, hosts); err != nil {
			return nil, err
		}
		// Someone may have asked after us, and the answer to them is as fresh.
		silent = slices.DeleteFunc(silent, func(name string) bool {
			return nodes[name] == nil || nodes[name].Status.RefreshToken == nodes[name].Annotations[v1alpha1.RefreshAnnotation]
		})
	}
	return silent, nil
}
