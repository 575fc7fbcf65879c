package spec_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/stowage-dev/stowage/internal/ceph/spec"
)

func parse(text string) (spec.Service, error) {
	data, err := yaml.YAMLToJSON([]byte("{" + text + "}"))
	if err != nil {
		return spec.Service{}, err
	}
	return spec.Parse(data)
}

func mustParse(t testing.TB, text string) spec.Service {
	t.Helper()
	s, err := parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

const osd = "service_type: osd, service_id: x, host_pattern: '*', "

func TestErrorsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"service_typ: mon": `did you mean "service_type"?`,
		osd + "data_devices: {all: 1}, objectstore: ''":        "objectstore is empty",
		"service_type: mons":                                   `did you mean "mon"?`,
		"service_type: mon, placment: {}":                      `mon: unknown field "placment"; did you mean "placement"?`,
		"service_type: mon, placement: {count: '3'}":           `placement: count: must be a whole number, not the text "3"`,
		"service_type: mon, placement: {count: 0}":             "at least 1",
		"service_type: mon, placement: {hosts: n1}":            "hosts: must be a list",
		"service_type: mgr, networks: [192.0.2.1/24]":          "the network is 192.0.2.0/24",
		"service_type: nfs, service_id: 7":                     "in quotes",
		osd + "data_devices: {rotationl: 1}":                   `osd.x: data_devices: unknown field "rotationl"; did you mean "rotational"?`,
		osd + "data_devices: {model: ''}":                      "nothing is selected",
		osd + "data_devices: {all: true, limit: -1}":           "limit must be at least 1",
		osd + "data_devices: {all: 1}, encrypted: 'no'":        "without quotes",
		osd + "data_directories: [/srv]":                       "FileStore",
		osd + "data_devices: {all: 1}, objectstore: filestore": "removed FileStore",
	} {
		if _, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestFieldsLeaveOutDefaults(t *testing.T) {
	s := mustParse(t, "service_type: rgw, service_id: a, placement: {count: 2}, networks: 192.0.2.0/24, spec: {ssl: true, generate_cert: false, rgw_exit_timeout_secs: 120}")
	if got := s.Fields(); !slices.Equal(got, []string{"networks", "placement.count", "ssl"}) {
		t.Error(got)
	}
}

func TestExportKeepsWhatCephDrops(t *testing.T) {
	got := string(encode(t, mustParse(t, osd+"data_devices: {paths: [{path: /dev/a, crush_device_class: cold}]}, db_devices: {actuators: 2, model: 5300}")))
	for _, want := range []string{`{"path":"/dev/a","crush_device_class":"cold"}`, `{"model":5300,"actuators":2}`} {
		if !strings.Contains(got, want) {
			t.Errorf("%s lacks %s", got, want)
		}
	}
}

func TestSizesAreExact(t *testing.T) {
	for filter, want := range map[string]bool{"1090G": true, "1.09T": true, "1.09T:1090000M": true, "1.0900000000000001T:": false, ":1.089T": false, "99999999999999999999T:": false} {
		parsed, err := spec.ParseSizeFilter(filter)
		if err != nil || parsed.Matches("1.09 TB") != want {
			t.Errorf("%s: want %t, got error %v", filter, want, err)
		}
	}
	for text, want := range map[string]int64{"1024": 1024, "64G": 64 << 30, "1.5 TiB": 3 << 39, "2mb": 2 << 20} {
		if got, err := spec.VolumeBytes(text); err != nil || got != want {
			t.Errorf("%s: got %d, %v", text, got, err)
		}
	}
}

func TestGlobsFollowPython(t *testing.T) {
	hosts := []spec.Host{{Hostname: "a1"}, {Hostname: "a2"}, {Hostname: "a-"}, {Hostname: "a.b"}}
	for glob, want := range map[string]string{"a[!1]": "a2 a-", "a[^1]": "a1", "a[1-]": "a1 a-", "a[2-1]": "", "a[!2-1]": "a1 a2 a-", "a[]1]": "a1", "a.*": "a.b", "a[": ""} {
		placement, err := spec.ParsePlacement(glob)
		if got := strings.Join(placement.Match(hosts), " "); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", glob, got, err, want)
		}
	}
}

func disk(path, rotational string) spec.Device {
	return spec.Device{Path: path, Available: true, SysAPI: spec.SysAPI{Size: 4e12, Rotational: rotational, Model: "M"}}
}

func TestEachDiskHasOneRoleOrAReason(t *testing.T) {
	own := spec.Device{Path: "z", CephDeviceLVM: true, SysAPI: spec.SysAPI{Rotational: "0"}, LVs: []spec.LV{{Type: "db", OSDSpecAffinity: "x"}}}
	devices := []spec.Device{own, disk("h", "1"), disk("a", "0"), disk("b", "0")}
	for text, want := range map[string]string{
		"data_devices: {paths: [a]}, db_devices: {rotational: 0}":              "{[a] [b z] [] [{h db: rotational}]}",
		"data_devices: {all: true}, db_devices: {paths: [a]}":                  "{[b h z] [a] [] []}",
		"data_devices: {rotational: 1}, db_devices: {rotational: 0, limit: 2}": "{[h] [a z] [] [{b data: not rotational; db: the limit of 2 is reached}]}",
	} {
		if got := fmt.Sprint(mustParse(t, osd+text).Select(devices, 5)); got != want {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
	}
}

func BenchmarkSelect12000Disks(b *testing.B) {
	s := mustParse(b, osd+"data_devices: {rotational: 1, size: '2T:', model: M, limit: 12}, db_devices: {rotational: 0}")
	var devices []spec.Device
	for i := range 24 {
		devices = append(devices, disk(fmt.Sprint("/dev/disk", i), fmt.Sprint(min(i/4, 1))))
	}
	for b.Loop() {
		for range 500 {
			s.Select(devices, 0)
		}
	}
}
