//go:build e2e && linux

package csi_test

import (
	"path/filepath"
	"testing"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"github.com/kubernetes-csi/csi-test/v5/pkg/sanity"
	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/csi/rpc"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

func TestSanity(t *testing.T) {
	d := newDriver(t, v1alpha1.PoolReplica1, 1)
	h := d.newHost("node")
	socket, err := rpc.Listen(h.Dirs.Socket())
	must(t, err)
	csi.RegisterIdentityServer(socket, rpc.Identity{})
	csi.RegisterControllerServer(socket, d.Service)
	csi.RegisterNodeServer(socket, h.Service)
	go func() { _ = socket.Run(t.Context()) }()

	for _, kind := range []volume.Kind{volume.Directory, volume.Image, volume.Block} {
		config := sanity.NewTestConfig()
		config.Address = h.Dirs.Socket()
		config.TargetPath, config.StagingPath = filepath.Join(h.Dirs.Kubelet, "target"), filepath.Join(h.Dirs.Kubelet, "staging")
		config.TestVolumeSize, config.TestVolumeExpandSize = 300*mib, 400*mib
		config.TestVolumeParameters = request("", kind, 0).Parameters
		if kind == volume.Block {
			config.TestVolumeAccessType = "block"
		}
		ginkgo.Describe(string(kind), func() { t.Cleanup(sanity.GinkgoTest(&config).Finalize) })
	}
	gomega.RegisterFailHandler(ginkgo.Fail)
	ginkgo.RunSpecs(t, "csi-sanity")
}
