package drivegroup_test

import (
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
)

func TestAGroupThatTheClusterHasNoRoomForIsRefused(t *testing.T) {
	for name, useAllNodes := range map[string]bool{"a list": false, "a rule": true} {
		t.Run(name, func(t *testing.T) {
			storage := map[string]any{"useAllNodes": useAllNodes, "config": map[string]any{"padding": strings.Repeat("x", rook.MaxClusterBytes)}}
			cli := with(setUp(t, storage), osdSpec("all", "data_devices: {all: true}"))
			for _, args := range [][]string{{"apply", "-f", "-", "--dry-run"}, {"apply", "-f", "-"}} {
				result := cli.Run(t, args...)
				says(t, result, "osd.all", "would make the CephCluster 1025 KiB", "stops at 1024 KiB")
				if result.Code != 1 || len(groups(t)) > 0 {
					t.Errorf("%v ended with %d, and left %d groups", args, result.Code, len(groups(t)))
				}
			}
		})
	}
}
