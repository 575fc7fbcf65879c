//go:build e2e && linux

package csi_test

import (
	"os"
	"slices"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/csi/node"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/test/glustertest"
)

// change makes a file system write its journal, and ignores what comes of that.
func change(dir string) {
	if file, err := os.CreateTemp(dir, ""); err == nil {
		_, _ = file.Sync(), file.Close()
	}
}

func TestAnImageThatAnOutageHaltedIsReportedAndMountedAnew(t *testing.T) {
	for _, fsType := range []string{"xfs", "ext4"} {
		t.Run(fsType, func(t *testing.T) {
			d := newDriver(t, v1alpha1.PoolReplica1, 1)
			a, r := d.newHost("a"), request("v", volume.Image, 300*mib)
			r.Parameters["csi.storage.k8s.io/fstype"] = fsType
			v := d.create(r)
			dir := a.mustStart("pod", v)
			data, err := write(dir+"/file", mib)
			must(t, err)

			d.pool.Bricks[0].Stop()
			glustertest.Eventually(t, "the pod to be told", func() bool {
				change(dir)
				d.cluster.mu.Lock()
				defer d.cluster.mu.Unlock()
				return slices.Contains(d.cluster.warnings, node.ReasonMountLost+" pod")
			})
			d.pool.Bricks[0].Start()

			// A quick replacement leaves the kubelet no time to unstage.
			must(t, a.unpublish("pod", v))
			glustertest.Eventually(t, "the next pod to start", func() bool {
				dir, err = a.start("next", v)
				return err == nil
			})
			if _, err := write(dir+"/more", mib); err != nil || !holds(dir+"/file", data) {
				t.Errorf("the next pod cannot write (%v), or an acknowledged write is lost", err)
			}
		})
	}
}
