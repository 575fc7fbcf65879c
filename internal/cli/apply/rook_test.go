package apply_test

import (
	"os"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/rookcrds"
	"github.com/stowage-dev/stowage/test/shared"
)

func (c cluster) export() string { return c.OK(c.t, "ls", "--export").Stdout }

func (c cluster) exportIsNoChange(phrases ...string) {
	c.t.Helper()
	defer c.frozen()()
	specs := c.export()
	contains(c.t, specs, phrases...)
	if got := c.with(specs).OK(c.t, "apply", "-f", "-").Stdout; strings.Count(got, ": no change\n") != strings.Count(specs, "service_type:") {
		c.t.Errorf("applying\n%s\nprinted\n%s", specs, got)
	}
}

// A pruned field would show as a difference after the apply.
func TestRealSchemasPruneNothing(t *testing.T) {
	shared.Path(t, rookcrds.V120.File())
	for version, s := range map[rookcrds.Version]*apiserver.Server{rookcrds.V118: server, rookcrds.V120: apiserver.New(t, apiserver.Options{Rook: rookcrds.V120})} {
		t.Run(string(version), func(t *testing.T) {
			c := newClusterOn(t, s)
			certificate, _ := c.certificate()
			user := c.with(strings.Join([]string{
				`{service_type: mon, placement: {hosts: [n1, n2, n3]}, config: {mon_max_pg_per_osd: 400}}`,
				`{service_type: mgr, placement: {label: edge}, config: {mgr/dashboard/ssl: false}}`,
				`{service_type: mds, service_id: My_Fs.2, placement: {count: 2, host_pattern: "n[12]"}}`,
				`{service_type: rgw, rgw_realm: gold, rgw_zone: east, placement: {label: edge, count_per_host: 2}, config: {a: b}}`,
				gatewaySpec(certificate),
				`{service_type: nfs, service_id: share, port: 2049, placement: {hosts: [n3]}}`,
				`{service_type: rbd-mirror, placement: {label: edge}}`,
				`{service_type: cephfs-mirror, placement: {hosts: [n1]}}`,
			}, "\n---\n"))
			user.OK(t, "apply", "-f", "-")
			user.OK(t, "diff", "-f", "-")
			c.has(rook.KindObjectStore, "gold-east", "spec.gateway.instances", "4")
			c.exportIsNoChange("service_id: My_Fs.2", "- n3\n")

			if result := c.Run(t, "apply", "nfs", "share", "--port", "12049"); version == rookcrds.V118 {
				result.Fails(t, 1, "port: this Rook serves NFS only on port 2049")
				c.Run(t, "apply", "nfs", "other", "--port", "12049").Fails(t, 1, "port: this Rook serves NFS only on port 2049")
			} else {
				c.has(rook.KindNFS, "share", "spec.server.port", "12049")
			}
			for _, name := range []string{"mds.My_Fs.2", "rgw.s3", "nfs.share", "rbd-mirror", "cephfs-mirror"} {
				contains(t, c.OK(t, "rm", name, "--wait").Stderr, "is gone")
			}
		})
	}
}

func TestRecordedClusterExportsAsNoChange(t *testing.T) {
	c := newCluster(t)
	c.must(c.client.Delete(t.Context(), c.get(rook.KindCluster, "ceph")))
	for _, kind := range []rook.Kind{rook.KindCluster, rook.KindFilesystem, rook.KindObjectStore, rook.KindNFS} {
		text, err := os.ReadFile(shared.Path(t, "rook-live/"+strings.ToLower(string(kind))+".json"))
		c.must(err)
		recorded := &unstructured.UnstructuredList{}
		c.must(recorded.UnmarshalJSON(text))
		object := kind.New(c.Namespace, recorded.Items[0].GetName())
		if object.Object["spec"] = recorded.Items[0].Object["spec"]; kind == rook.KindCluster {
			object.SetName("ceph")
		}
		c.must(c.client.Create(t.Context(), object))
	}
	for _, app := range []string{"rook-ceph-crashcollector", "rook-ceph-exporter", "rook-ceph-osd"} {
		c.must(c.start(app, "0"))
	}
	c.exportIsNoChange("service_name: crash", "service_name: osd", "mds.myfs", "rgw.my-store", "nfs.my-nfs")

	contains(t, c.with("service_type: ceph-exporter").OK(t, "apply", "-f", "-").Stderr, "stays switched off")
	c.patch(rook.KindCluster, "ceph", "spec: {monitoring: {metricsDisabled: false}}")
	c.exportIsNoChange("service_name: ceph-exporter")
}
