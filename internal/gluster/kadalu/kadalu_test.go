package kadalu_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/kadalu"
)

func translate(spec string) (v1alpha1.StoragePoolSpec, error) {
	text, err := yaml.YAMLToJSON([]byte("{apiVersion: kadalu-operator.storage/v1alpha1, kind: KadaluStorage, metadata: {name: p, namespace: kadalu}, spec: {" + spec + "}}"))
	if err != nil {
		return v1alpha1.StoragePoolSpec{}, err
	}
	storage, err := kadalu.ParseStorage(text)
	if err != nil {
		return v1alpha1.StoragePoolSpec{}, err
	}
	return storage.Pool()
}

func TestEveryFieldOfAManifestIsCarriedOver(t *testing.T) {
	got, err := translate(`type: Replica2, storage: [{node: a, device: /dev/sdb}, {node: a, pvc: c}], tiebreaker: {node: a, path: /t, port: 24007},
		pvReclaimPolicy: archive, single_pv_per_pool: false, kadalu_format: non-native, options: [{key: performance.quick-read, value: "on"}], tolerations: [{key: k}]`)
	want := v1alpha1.StoragePoolSpec{
		Type: v1alpha1.PoolReplica2, Bricks: []v1alpha1.Brick{{Node: "a", Device: "/dev/sdb"}, {PVC: "c"}}, Tiebreaker: &v1alpha1.Tiebreaker{Node: "a", Path: "/t"},
		AllowSharedNodes: true, SingleVolume: true, ReclaimPolicy: v1alpha1.ReclaimArchive, StorageClassName: "kadalu.p",
		Options: map[string]string{"performance.quick-read": "on"}, Tolerations: []corev1.Toleration{{Key: "k"}},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v, and\n%s", err, diff)
	}
}

func TestAFieldThatCannotBeHonouredIsNamed(t *testing.T) {
	for spec, field := range map[string]string{
		`storage: [{node: a, path: /a}, {node: a, device: /mnt/file}]`: "spec.storage[1].device",
		`storage: [{node: a, path: /a, decommissioned: x}]`:            "spec.storage[0].decommissioned",
		`storage: [{node: a, Path: /a}]`:                               "spec.storage[0].Path",
		`tiebreaker: {node: a, path: /a, port: 1}`:                     "spec.tiebreaker.port",
		`tiebreaker: {node: a, path: /a, deployment: d}`:               "spec.tiebreaker.deployment",
		`options: [{key: cluster/replicate.quorum-type, value: none}]`: "spec.options[0]",
		`pvReclaimPolicy: keep`:                                        "spec.pvReclaimPolicy",
		`type: External`:                                               "spec.details",
		`type: Replica1, details: {gluster_volname: v}`:                "spec.details",
		`size: 1Gi`: "spec.size",
	} {
		if _, err := translate(spec); err == nil || !strings.Contains(err.Error(), field) {
			t.Errorf("%s gave %v, which does not name %s", spec, err, field)
		}
	}
}

func TestARecordGivesTheOrderOfTheBricks(t *testing.T) {
	const form = `{"volname": "p", "volume_id": "5934C32F-FFF2-8C1A-CD2B-2A1F5A05D9B1", "kadalu_version": %q, "type": "Replica1", "disperse": {"data": 0, "redundancy": 0},
		"options": {"performance.io-cache": "on", "x.y": "1"}, "bricks": [{"brick_index": %d, "kube_hostname": "b", "host_brick_path": "/b"}, {"brick_index": 0, "pvc_name": "a"}]}`
	record, err := kadalu.ParseRecord(fmt.Sprintf(form, "devel", 1))
	if err != nil {
		t.Fatal(err)
	}
	spec, warnings, err := record.Pool()
	if err != nil || spec.Bricks[0].PVC != "a" || len(spec.Options) != 1 || len(warnings) != 1 {
		t.Errorf("got %+v, warnings %q, error %v", spec, warnings, err)
	}
	// It is on the bricks of every adopted pool.
	if spec.VolumeID != "c8d28bf9-bbde-56bb-98b5-83c8d18f01fd" {
		t.Errorf("the volume id is %s", spec.VolumeID)
	}
	if _, err := kadalu.ParseRecord(fmt.Sprintf(form, "1.2.0", 2)); err == nil {
		t.Error("a gap in the bricks' numbers was accepted")
	}
	record.Version = "0.7.7"
	if _, _, err := record.Pool(); err == nil {
		t.Error("a pool with the old names was accepted")
	}
}

func TestClassParametersSelectPools(t *testing.T) {
	pools := map[string]v1alpha1.StoragePoolSpec{
		"one":   {Type: v1alpha1.PoolReplica1, Bricks: []v1alpha1.Brick{{Node: "a"}}},
		"three": {Type: v1alpha1.PoolReplica3, Bricks: []v1alpha1.Brick{{Node: "a"}, {}, {}}},
		"whole": {Type: v1alpha1.PoolExternal, SingleVolume: true, External: &v1alpha1.ExternalVolume{Hosts: []string{"g1", "g2"}, Volume: "v"}},
	}
	allowed := func(parameters map[string]string) (names string) {
		var selector kadalu.Selector
		for name, value := range parameters {
			if known, err := selector.Read(name, value); !known || err != nil {
				t.Fatalf("%s: known %t, error %v", name, known, err)
			}
		}
		for _, name := range []string{"one", "three", "whole"} {
			if selector.Allows(name, new(pools[name])) {
				names += name
			}
		}
		return names
	}
	for name, spec := range pools {
		pool := &v1alpha1.StoragePool{Spec: spec}
		pool.Name, pool.Spec.StorageClassName = name, kadalu.ClassName(name)
		if got := allowed(kadalu.ClassParameters(pool)); got != name {
			t.Errorf("the class of %s allows %q", name, got)
		}
	}
	for parameter, want := range map[[2]string]string{
		{"storage_type", "Replica3"}: "three", {"node_affinity", "a"}: "one", {"kadalu_format", "native"}: "onethree",
		{"gluster_hosts", "g2,g3"}: "whole", {"gluster_volname", "w"}: "", {"pv_type", "Block"}: "onethreewhole",
	} {
		if got := allowed(map[string]string{parameter[0]: parameter[1]}); got != want {
			t.Errorf("%s allows %q, want %q", parameter, got, want)
		}
	}
}

func TestAnExternalPoolNeedsNoTolerations(t *testing.T) {
	got, err := translate(`type: External, details: {gluster_host: a, gluster_volname: v}, tolerations: [{key: k}]`)
	if err != nil || got.Tolerations != nil {
		t.Errorf("error %v, and the tolerations %v, which the schema would refuse", err, got.Tolerations)
	}
}
