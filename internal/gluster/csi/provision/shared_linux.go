package provision

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/kube"
)

// checkNotShared looks for a second PersistentVolume, which is how a volume is shared across namespaces.
func (p *provisioner) checkNotShared(ctx context.Context, pv *corev1.PersistentVolume) error {
	keepers, err := p.census.take(ctx, p.live)
	if err != nil {
		return err
	}
	handle := pv.Spec.CSI.VolumeHandle
	// The list is newer than pv, so that too may be a keeper by now.
	if names := keepers[handle]; len(names) > 0 {
		return fmt.Errorf("volume %s is kept while PersistentVolume %s names it too; delete that one when it is no longer needed", handle, names[0])
	}
	return nil
}

// census lists the PersistentVolumes live. No selector finds one by its handle, so
// the workers that wait together share a list, as when a namespace is deleted.
type census struct {
	begun atomic.Int64

	mu sync.Mutex
	// keepers came from the list of this number.
	number  int64
	keepers map[string][]string
}

// take names, by handle, the PersistentVolumes that keep a volume. The list that it goes by began after the call did.
func (c *census) take(ctx context.Context, live client.Reader) (map[string][]string, error) {
	return c.takeAfter(ctx, live, c.begun.Load())
}

func (c *census) takeAfter(ctx context.Context, live client.Reader, tooOld int64) (map[string][]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.number > tooOld {
		return c.keepers, nil
	}
	number, keepers := c.begun.Add(1), map[string][]string{}
	err := kube.EachPage(ctx, live, func(page *corev1.PersistentVolumeList) {
		for i := range page.Items {
			if pv := &page.Items[i]; IsOurs(pv) && !toErase(pv) {
				keepers[pv.Spec.CSI.VolumeHandle] = append(keepers[pv.Spec.CSI.VolumeHandle], pv.Name)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	c.number, c.keepers = number, keepers
	return keepers, nil
}
