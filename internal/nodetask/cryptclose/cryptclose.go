//go:build linux

// Package cryptclose closes the dm-crypt mappings of one OSD.
package cryptclose

import (
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware/signature"
	"github.com/stowage-dev/stowage/internal/nodetask"
	"github.com/stowage-dev/stowage/internal/nodetask/blockdev"
	"github.com/stowage-dev/stowage/internal/nodetask/devmapper"
)

// readTimeout is how long a disk has to answer before it counts as dead.
const readTimeout = 20 * time.Second

// Plan finds the OSD's mappings, and refuses if any is in use.
func Plan(ctx context.Context, request nodetask.CloseEncrypted) (nodetask.Action, error) {
	if err := request.OSD.Validate(); err != nil {
		return nil, err
	}
	stack, err := mappingsOf(request)
	if err != nil {
		return nil, err
	}
	if err := stack.CheckIdle(ctx); err != nil {
		return nil, err
	}
	return func(ctx context.Context) (string, error) {
		if len(stack) == 0 {
			return fmt.Sprintf("%s has no open mapping", request.OSD), nil
		}
		var names []string
		for _, m := range stack {
			names = append(names, m.Name)
		}
		return "closed " + strings.Join(names, ", "), stack.Remove(ctx)
	}, nil
}

func mappingsOf(request nodetask.CloseEncrypted) (devmapper.Stack, error) {
	mappings, err := devmapper.List()
	if err != nil {
		return nil, err
	}
	// Side by side, so that the time does not grow with the number of hung disks.
	var readers errgroup.Group
	readers.SetLimit(32)
	owned := make([]bool, len(mappings))
	for i, m := range mappings {
		if m.IsCrypt() {
			readers.Go(func() error {
				owned[i] = gather(m).belongsTo(request)
				return nil
			})
		}
	}
	err = readers.Wait()
	var stack devmapper.Stack
	for i, m := range mappings {
		if owned[i] {
			stack = append(stack, m)
		}
	}
	return stack, err
}

func gather(m devmapper.Mapping) evidence {
	inside, readable := probe(m.Kernel)
	found := evidence{crypt: m, labels: inside.OSDs, dead: !readable}
	if len(m.Below) == 1 {
		if below, err := devmapper.Get(m.Below[0]); err == nil {
			found.volume, found.tags = below, tagsOf(below)
		}
	}
	return found
}

// tagsOf reads a logical volume's tags from the disks that it lies on.
func tagsOf(volume devmapper.Mapping) []v1alpha1.OSDVolume {
	for _, device := range volume.Below {
		found, _ := probe(device)
		for _, osd := range found.OSDs {
			if volume.Activates(osd.LogicalVolumeUUID) {
				return []v1alpha1.OSDVolume{osd}
			}
		}
	}
	return nil
}

func probe(name string) (signature.Found, bool) {
	result := make(chan *signature.Found, 1)
	go func() {
		if found, err := blockdev.Probe(name); err == nil {
			result <- &found
		}
		close(result)
	}()
	select {
	case found := <-result:
		if found != nil {
			return *found, true
		}
	case <-time.After(readTimeout):
	}
	return signature.Found{}, false
}
