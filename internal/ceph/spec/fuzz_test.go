package spec_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/internal/ceph/spec"
)

// FuzzParsePlacement checks that the form which `ls` prints, and the mapping, both mean what was typed.
func FuzzParsePlacement(f *testing.F) {
	for _, seed := range []string{"", "3 label:mon", "a,b", "2;a;b", "count-per-host:2 stor-*", `regex:n\d+`, "a:[v2:192.0.2.1:3300,v1:192.0.2.1:6789]=x", "a:192.0.2.0/24"} {
		f.Add(seed)
	}
	hosts := []spec.Host{{Hostname: "a", Labels: []string{"mon"}}, {Hostname: "n1"}, {Hostname: "stor-b"}}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := spec.ParsePlacement(strings.ToValidUTF8(text, "?"))
		if err != nil {
			return
		}
		var mapped spec.Placement
		mapping, _ := json.Marshal(p)
		if err := json.Unmarshal(mapping, &mapped); err != nil || !reflect.DeepEqual(mapped, p) {
			t.Errorf("%+v came back from %s as %+v: %v", p, mapping, mapped, err)
		}
		// Ceph's grammar has no way to quote a separator, or to tell a host named 7 from a count.
		if printed := p.String(); !bytes.ContainsAny(mapping, ";") && !strings.Contains(printed, ",") && strings.IndexAny(printed, "-0123456789") != 0 {
			if again, err := spec.ParsePlacement(printed); err != nil || !reflect.DeepEqual(again, p) {
				t.Errorf("%+v came back from %q as %+v: %v", p, printed, again, err)
			}
		}
		for _, name := range p.Match(hosts) {
			if !slices.ContainsFunc(hosts, func(h spec.Host) bool { return h.Hostname == name }) {
				t.Errorf("it matches the unknown host %q", name)
			}
		}
	})
}

// FuzzHostGlob compares with path.Match, on the patterns that it and Python's fnmatch read alike.
func FuzzHostGlob(f *testing.F) {
	f.Add("stor-*", "stor-a")
	f.Add("n[!1-3]?", "n4.")
	f.Add("a.b+(c)", "axbb")
	f.Add("[z-a]", "m")
	hostName := regexp.MustCompile(`^[-.a-zA-Z0-9]+$`)
	f.Fuzz(func(t *testing.T, glob, host string) {
		p := spec.Placement{HostPattern: spec.HostPattern{Pattern: glob}}
		if glob == "" || len(glob) > 1024 || !hostName.MatchString(host) {
			return
		}
		if err := p.Validate(); err != nil {
			t.Fatalf("every text is a glob, but: %v", err)
		}
		want, err := path.Match(strings.ReplaceAll(glob, "[!", "[^"), host)
		alike := err == nil && !strings.ContainsAny(glob, `\^`) && strings.Count(glob, "[") < 2
		if got := len(p.Match([]spec.Host{{Hostname: host}})) == 1; alike && got != want {
			t.Errorf("%q on %q: %v, and path.Match says %v", glob, host, got, want)
		}
	})
}

// exactly reads a number with a unit in fractions that never round.
func exactly(text string, base int64) *big.Rat {
	number := strings.TrimRight(text, " KMGTPEIB")
	value, _ := new(big.Rat).SetString(number)
	if unit := strings.Trim(text[len(number):], " IB"); unit != "" {
		for range 1 + strings.Index("KMGTPE", unit) {
			value.Mul(value, big.NewRat(base, 1))
		}
	}
	return value
}

func FuzzSizeFilter(f *testing.F) {
	f.Add("1T:4T", int64(4000787030016))
	f.Add("3.64TB", int64(4000787030016))
	f.Add(":0.0001K", int64(0))
	f.Add("99999999999999999999T:", int64(1<<63-1))
	f.Add("5000000T:", int64(1<<63-1))
	f.Add(":5000000T", int64(1<<63-1))
	f.Fuzz(func(t *testing.T, text string, bytes int64) {
		filter, err := spec.ParseSizeFilter(text)
		if err != nil || bytes < 0 {
			return
		}
		printed := spec.HumanSize(bytes)
		low, high, isRange := strings.Cut(text, ":")
		if !isRange {
			high = low
		}
		disk := exactly(printed, 1000)
		want := (low == "" || exactly(low, 1000).Cmp(disk) <= 0) && (high == "" || exactly(high, 1000).Cmp(disk) >= 0)
		if got := filter.Matches(printed); got != want {
			t.Errorf("%s on a disk of %s: %v", text, printed, got)
		}
	})
}

func FuzzVolumeBytes(f *testing.F) {
	for _, seed := range []string{"64G", "1.5 TiB", "1073741824", "2gb", "999999999999999999T"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := spec.VolumeBytes(text)
		if err != nil {
			return
		}
		// It goes through a float, as in ceph-volume.
		want, _ := exactly(strings.ToUpper(text), 1024).Float64()
		if got != int64(want) {
			t.Errorf("%q is %d bytes, want %.0f", text, got, want)
		}
	})
}

// FuzzParse checks that `ls --export` of any spec can be applied again, and then changes nothing.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"service_type":"osd","service_id":"a","host_pattern":"*","data_devices":{"size":"2T:","rotational":1,"limit":2},"db_devices":{"paths":["/dev/b"]},"block_db_size":"64G"}`,
		`{"service_name":"rgw.a","placement":{"hosts":["a:192.0.2.1=x"],"count":2},"networks":"192.0.2.0/24","spec":{"ssl":true,"rgw_frontend_ssl_certificate":["a"],"rgw_exit_timeout_secs":7}}`,
		`{"service_type":"mon","config":{"a b":1.5},"extra_container_args":["-a",{"argument":"b"}],"spec":{"crush_locations":{"a":["rack=r"]}}}`,
		`{"service_type":"grafana","placement":{"host_pattern":{"pattern":"a+","pattern_type":"regex"}},"spec":{"port":3000}}`,
		`{"service_type":"nfs","service_id":"n","unmanaged":1,"spec":{"idmap_conf":{"a":{"b":null}}}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if !json.Valid(data) {
			return // a manifest's reader gives nothing else
		}
		s, err := spec.Parse(data)
		if err != nil {
			return
		}
		export, err := json.Marshal(s)
		if err != nil {
			t.Fatal(err)
		}
		again, err := spec.Parse(export)
		if err != nil {
			t.Fatalf("its export %s is refused: %v", export, err)
		}
		// Ceph exports a zero as nothing, and nothing as the default, so it is the second export that must stand.
		second, _ := json.Marshal(again)
		settled, err := spec.Parse(second)
		if third, _ := json.Marshal(settled); err != nil || !bytes.Equal(second, third) || again.Name() != s.Name() || again.Placement.String() != s.Placement.String() {
			t.Errorf("the exports differ (%v):\n%s\n%s\n%s", err, export, second, third)
		}
	})
}

// FuzzSelect checks that each disk of any inventory has exactly one fate, and that none is taken while it is in other use.
func FuzzSelect(f *testing.F) {
	f.Add([]byte(`[{"available":true,"sys_api":{"size":4e12,"rotational":"1"}},{"available":true,"sys_api":{"human_readable_size":"1.46 TB","model":"NVMe"}},` +
		`{"ceph_device_lvm":true,"lvs":[{"osdspec_affinity":"b"}]},{"being_replaced":true}]`))
	group, err := spec.Parse([]byte(`{"service_type":"osd","service_id":"a","host_pattern":"*","data_devices":{"size":"2T:","limit":2},"db_devices":{"model":"NVMe"}}`))
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, inventory []byte) {
		var devices []spec.Device
		if json.Unmarshal(inventory, &devices) != nil {
			return
		}
		for i := range devices {
			devices[i].Path = fmt.Sprint("/dev/", i)
		}
		selection := group.Select(devices, group.OSDsOn(devices))
		fates := slices.Concat(selection.Data, selection.DB, selection.WAL)
		for _, device := range devices {
			if slices.Contains(fates, device.Path) && (device.BeingReplaced || !device.Available && !device.CephDeviceLVM) {
				t.Errorf("it takes %+v", device)
			}
		}
		for _, left := range selection.Skipped {
			fates = append(fates, left.Path)
		}
		if slices.Sort(fates); len(fates) != len(devices) || len(slices.Compact(fates)) != len(devices) {
			t.Errorf("%d disks became %+v", len(devices), selection)
		}
	})
}
