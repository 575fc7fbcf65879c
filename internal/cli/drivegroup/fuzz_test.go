package drivegroup

import (
	"strings"
	"testing"
)

// FuzzParseDevices checks that `daemon add osd` takes one host, and no disk but those that were typed.
func FuzzParseDevices(f *testing.F) {
	for _, seed := range []string{"n1:/dev/sdb,/dev/sdc", "n1:data_devices=/dev/a,db_devices=/dev/b,encrypted=true", `n1:/dev/a"],"all":true`, "n1:/dev/a,host_pattern=*", "n1=x:/dev/a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, argument string) {
		argument = strings.ToValidUTF8(argument, "?")
		s, err := parseDevices(argument)
		if err != nil {
			return
		}
		if hosts := s.Placement.Hosts; len(hosts) != 1 || !strings.HasPrefix(argument, hosts[0].Hostname) || s.OSD.DataDevices.All || len(s.OSD.DataDevices.Paths) == 0 {
			t.Fatalf("%q gave %+v", argument, s)
		}
		for _, path := range s.OSD.DataDevices.Paths {
			if !strings.Contains(argument, path.Path) {
				t.Errorf("%q names the disk %q", argument, path.Path)
			}
		}
	})
}
