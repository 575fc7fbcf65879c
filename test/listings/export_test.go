package listings

import (
	"context"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/overview"
	"github.com/stowage-dev/stowage/test/rookpods"
)

// checkExportIsNoChange feeds each form of the export back to apply and diff.
func checkExportIsNoChange(t *testing.T) {
	specs := len(asJSON[[]overview.Service](t, admin(), "ls", "--export"))
	for _, format := range []string{"plain", "json"} {
		cli := admin()
		cli.Stdin = cli.OK(t, "ls", "--export", "-o", format).Stdout
		cli.OK(t, "diff", "-f", "-")
		if said := cli.OK(t, "apply", "-f", "-").Stdout; specs == 0 || strings.Count(said, "no change") != specs {
			t.Errorf("applying %d specs exported as %s said:\n%s", specs, format, said)
		}
	}
}

func TestExportOfWhatWasApplied(t *testing.T) {
	threeHosts(t)
	ns := newCluster(t)
	cli := admin()
	cli.Stdin = `
{service_type: rgw, service_id: a.b, placement: {hosts: [stor-b.example.test]}, spec: {rgw_frontend_port: 8000}}
---
{service_type: mds, service_id: files, placement: {label: osd, count: 2}}
---
{service_type: nfs, service_id: share}
---
{service_type: rbd-mirror}
---
{service_type: osd, service_id: Big_Disks, placement: {label: osd}, spec: {data_devices: {size: "2T:", rotational: 1, limit: 4}, encrypted: true}}
`
	cli.OK(t, "apply", "-f", "-")
	t.Cleanup(func() {
		if err := server.Client.DeleteAllOf(context.WithoutCancel(t.Context()), &v1alpha1.DriveGroup{}); err != nil {
			t.Error(err)
		}
	})
	checkExportIsNoChange(t)

	create(t, rookpods.Pod(ns, "rgw", "a-b", "stor-a", map[string]string{"rook_object_store": "a-b"}))
	contains(t, cli.OK(t, "ls").Stdout, " 0/4 ", " 1/1 ")
	wantRows(t, cli, map[string]string{
		"ls osd": "osd.Big_Disks", "ls rgw": "rgw.a.b", "ls rgw rgw.a.b": "rgw.a.b", "ls rgw rgw.a-b": "rgw.a.b",
		"ps --service-name rgw.a.b": "rgw.a-b.x7k2p", "ps --service-name rgw.a-b": "rgw.a-b.x7k2p",
	})
}
