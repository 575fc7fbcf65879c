package provision

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

// listedVolumes answers each list with the volumes that there were when it began, one to a page.
type listedVolumes struct {
	client.Reader
	names  []string
	lists  int
	during func() error
}

func (l *listedVolumes) List(_ context.Context, list client.ObjectList, opts ...client.ListOption) error {
	at, _ := strconv.Atoi((&client.ListOptions{}).ApplyOptions(opts).Continue)
	page := list.(*corev1.PersistentVolumeList)
	page.Items = make([]corev1.PersistentVolume, 1)
	page.Items[0].Name = l.names[at]
	PointAt(&page.Items[0], volume.ID{Pool: "p", Name: "v"}, volume.Directory, false)
	if at+1 < len(l.names) {
		page.Continue = fmt.Sprint(at + 1)
		return nil
	}
	l.lists++
	return l.during()
}

func TestWorkersShareOnlyAListThatBeganAfterTheyCame(t *testing.T) {
	const waiting = 20
	var (
		c       census
		workers sync.WaitGroup
	)
	live := &listedVolumes{names: []string{"first"}}
	live.during = func() error {
		if live.lists == 1 {
			live.names = append(live.names, "second")
			tooOld := c.begun.Load()
			for range waiting {
				workers.Go(func() {
					if keepers, err := c.takeAfter(t.Context(), live, tooOld); err != nil || len(keepers["p/v"]) != 2 {
						t.Errorf("a worker that came during the first list got %v, %v", keepers, err)
					}
				})
			}
		}
		return nil
	}
	_, err := c.take(t.Context(), live)
	if workers.Wait(); err != nil || live.lists != 2 {
		t.Errorf("%d lists, want 2: %v", live.lists, err)
	}
	live.during = func() error { return errors.New("no answer") }
	if _, err := c.take(t.Context(), live); err == nil {
		t.Error("a later worker was given an earlier list")
	}
}

func TestAVolumeThatIsRescuedWhileItWaitsIsKept(t *testing.T) {
	p, pv := &provisioner{}, &corev1.PersistentVolume{}
	pv.Name = "rescued"
	PointAt(pv, volume.ID{Pool: "p", Name: "v"}, volume.Directory, false)
	p.live = listingClient{list: &listedVolumes{names: []string{pv.Name}, during: func() error { return nil }}}
	if p.checkNotShared(t.Context(), pv) == nil {
		t.Error("the list showed it as one to keep, and it may be erased")
	}
}

type listingClient struct {
	client.Client
	list *listedVolumes
}

func (c listingClient) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	return c.list.List(ctx, list, opts...)
}
