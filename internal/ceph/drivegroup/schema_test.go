package drivegroup_test

import (
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

func TestTheSchemaRefusesNonsense(t *testing.T) {
	for name, edit := range map[string]func(*v1alpha1.DriveGroupSpec){
		"no placement":      func(s *v1alpha1.DriveGroupSpec) { s.Placement = v1alpha1.HostSelector{} },
		"hosts and pattern": func(s *v1alpha1.DriveGroupSpec) { s.Placement.Hosts = []string{"n1"} },
		"two patterns":      func(s *v1alpha1.DriveGroupSpec) { s.Placement.HostRegex = "n" },
		"no selection":      func(s *v1alpha1.DriveGroupSpec) { s.DataDevices = v1alpha1.DeviceSelector{Limit: 1} },
		"all and a filter":  func(s *v1alpha1.DriveGroupSpec) { s.DataDevices.All = true },
		"all for DBs":       func(s *v1alpha1.DriveGroupSpec) { s.DBDevices = &v1alpha1.DeviceSelector{All: true} },
		"a size with no DB": func(s *v1alpha1.DriveGroupSpec) { s.BlockDBSize = "4G" },
	} {
		g := group(t, "x", spinning)
		edit(&g.Spec)
		if err := server.Client.Create(t.Context(), g, client.DryRunAll); err == nil {
			t.Errorf("%s is accepted", name)
		}
	}
}
