//go:build e2e && linux

package csi_test

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"github.com/kubernetes-csi/csi-test/v5/pkg/sanity"
	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	"github.com/onsi/gomega"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/csi/rpc"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

// notOffered matches the reasons for which csi-sanity may skip a case: each is a capability that we do not advertise.
var notOffered = regexp.MustCompile(`(?i)snapshot|group ?controller|controller ?(un)?publish|modify ?volume|health|GetCapacity|ListVolumes|` +
	`single node multi writer|topology|attachlimit|MaxVolumesPerNode`)

func TestSanity(t *testing.T) {
	d := newDriver(t, v1alpha1.PoolReplica3, 3)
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
	ginkgo.ReportAfterEach(func(report ginkgo.SpecReport) {
		if report.State == types.SpecStateSkipped && !notOffered.MatchString(report.Failure.Message) {
			t.Errorf("%s was skipped: %s", report.FullText(), report.Failure.Message)
		}
	})
	gomega.RegisterFailHandler(ginkgo.Fail)
	ginkgo.RunSpecs(t, "csi-sanity")
}
