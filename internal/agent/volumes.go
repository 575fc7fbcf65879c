package agent

import (
	"context"
	"maps"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ownnode"
)

const (
	volumePage    = 200
	labelInterval = time.Minute
)

// localVolumes follows the PersistentVolumes that may lie on this node's disks.
// It holds the names and paths of those, and one page at a time of the rest.
type localVolumes struct {
	client client.WithWatch
	node   string
	// listed is closed after the first complete list.
	listed chan struct{}
	once   sync.Once

	mu     sync.Mutex
	byName map[string]string

	// labels are the Node's, as of the list.
	labels map[string]string
	// version is where the next watch resumes. Without one it takes a list.
	version string
}

// paths maps each volume's name to its path.
func (v *localVolumes) paths() map[string]string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return maps.Clone(v.byName)
}

// follow runs one watch. Watches are short, so that a change to the Node's labels is noticed between them.
func (v *localVolumes) follow(ctx context.Context) error {
	node := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}}
	if err := v.client.Get(ctx, client.ObjectKey{Name: v.node}, node); err != nil {
		return err
	}
	if v.version == "" || !maps.Equal(v.labels, node.Labels) {
		v.labels, v.version = node.Labels, ""
		if err := v.list(ctx); err != nil {
			return err
		}
	}
	watcher, err := v.client.Watch(ctx, &corev1.PersistentVolumeList{}, &client.ListOptions{Raw: &metav1.ListOptions{
		ResourceVersion: v.version, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(labelInterval.Seconds())),
	}})
	if err != nil {
		v.version = ""
		return err
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		volume, ok := event.Object.(*corev1.PersistentVolume)
		if !ok {
			v.version = ""
			return ownnode.WatchError(event)
		}
		v.version = volume.ResourceVersion
		v.mu.Lock()
		delete(v.byName, volume.Name)
		if path := v.pathOf(volume); path != "" && event.Type != watch.Deleted {
			v.byName[volume.Name] = path
		}
		v.mu.Unlock()
	}
	return nil
}

func (v *localVolumes) list(ctx context.Context) error {
	found := map[string]string{}
	for next := ""; v.version == ""; {
		var page corev1.PersistentVolumeList
		if err := v.client.List(ctx, &page, client.Limit(volumePage), client.Continue(next)); err != nil {
			return err
		}
		for i := range page.Items {
			if path := v.pathOf(&page.Items[i]); path != "" {
				found[page.Items[i].Name] = path
			}
		}
		if next = page.Continue; next == "" {
			v.version = page.ResourceVersion
		}
	}
	v.mu.Lock()
	v.byName = found
	v.mu.Unlock()
	v.once.Do(func() { close(v.listed) })
	return nil
}

// pathOf is where a volume lies on this node, if it may be a device there.
func (v *localVolumes) pathOf(volume *corev1.PersistentVolume) string {
	spec := &volume.Spec
	if affinity := spec.NodeAffinity; affinity != nil && affinity.Required != nil && !v.mayMatch(affinity.Required) {
		return ""
	}
	isBlock := spec.VolumeMode != nil && *spec.VolumeMode == corev1.PersistentVolumeBlock
	switch {
	case spec.Local != nil:
		return spec.Local.Path
	case spec.HostPath != nil && (isBlock || strings.HasPrefix(spec.HostPath.Path, "/dev/")):
		return spec.HostPath.Path
	}
	return ""
}

// mayMatch is true also of a selector that cannot be parsed: a disk is better kept for a volume than wiped under it.
func (v *localVolumes) mayMatch(selector *corev1.NodeSelector) bool {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: v.node, Labels: v.labels}}
	fits, err := scheduling.MatchNodeSelectorTerms(node, selector)
	return fits || err != nil
}
