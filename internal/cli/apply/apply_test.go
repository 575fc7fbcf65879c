package apply_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/test/clitest"
)

const (
	examples      = "../../../examples/"
	requiredTerms = ".nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"
)

func TestExamples(t *testing.T) {
	c := newCluster(t)
	files := []string{"-f", examples + "services.yaml", "-i", examples + "gateways-by-label.yaml"}
	apply, diff := append([]string{"apply"}, files...), append([]string{"diff"}, files...)

	unchanged := c.frozen()
	preview := c.Run(t, diff...)
	preview.Fails(t, 1)
	contains(t, preview.Stdout, "   mgr:\n-    count: 1\n+    count: 2\n   mon:\n-    count: 1\n+    count: 3\n", "+kind: CephNFS\n")
	contains(t, c.OK(t, append(slices.Clone(apply), "--dry-run")...).Stdout, "mon: updated (dry run)\n", "rgw.s3: created (dry run)\n")
	unchanged()

	c.prints("mon: updated\nmgr: updated\nmds.home: created\nrgw.s3: created\nnfs.share: created\nrgw.edge: created", apply...)
	const pool = "{failureDomain: host, replicated: {size: 3}}"
	c.has(rook.KindCluster, "ceph", "spec.mon.count", "3", "spec.mgr.count", "2")
	c.has(rook.KindFilesystem, "home", "spec.metadataPool", pool, "spec.dataPools", "["+pool+"]", "spec.preserveFilesystemOnDelete", "true",
		"spec.metadataServer.activeCount", "1", "spec.metadataServer.activeStandby", "true")
	c.has(rook.KindObjectStore, "s3", "spec.dataPool", pool, "spec.preservePoolsOnDelete", "true", "spec.gateway.port", "8080")
	c.has(rook.KindObjectStore, "edge", "spec.gateway.instances", "2", "spec.gateway.rgwConfig", `{rgw_max_concurrent_requests: "2048"}`,
		"spec.gateway.placement"+requiredTerms, "[{matchExpressions: [{key: ceph-label/edge, operator: Exists}]}]")

	defer c.frozen()()
	c.prints("", diff...)
	if again := c.OK(t, apply...); strings.Count(again.Stdout, ": no change\n") != 6 || again.Stderr != "" {
		t.Errorf("applying again gave %+v", again)
	}
}

func TestBadInputChangesNothing(t *testing.T) {
	c := newCluster(t)
	c.OK(t, "apply", "rgw", "a.b")
	c.OK(t, "apply", "rgw", "c-d")
	defer c.frozen()()
	for document, phrases := range map[string][]string{
		`{service_type: mon, placment: {count: 3}}`:                                     {"placment", `did you mean "placement"`},
		`{service_type: mon, placement: {hosts: [n1, n9]}}`:                             {"mon", "n9"},
		`{service_type: mon, placement: {count: 5}}`:                                    {"5 daemons need a host each, and only 3"},
		`{service_type: mon, placement: {count: 11}}`:                                   {"at most 9"},
		`{service_type: mon, placement: {hosts: ["n1:192.0.2.1"]}}`:                     {"placement.hosts"},
		`{service_type: mon, unmanaged: true}`:                                          {"cannot honour unmanaged"},
		`{service_type: mgr, placement: {hosts: [n4]}}`:                                 {"n4: its taint control-plane"},
		`{service_type: mgr, placement: {label: nobody}}`:                               {"no host matches"},
		`{service_type: mgr, networks: [192.0.2.0/24], extra_container_args: [--cpus]}`: {"networks", "extra_container_args"},
		`{service_type: crash, placement: {count: 1}}`:                                  {"placement.count"},
		`{service_type: grafana}`:                                                       {"service_type", "grafana"},
		`{service_type: rgw, service_id: a-b}`:                                          {"collides with that of rgw.a.b"},
		`{service_type: rgw, service_id: c.d}`:                                          {"collides with that of rgw.c-d"},
		`{service_type: rgw, service_id: c-d, rgw_realm: r, rgw_zone: z}`:               {"rgw_zone and rgw_realm cannot change"},
		`{service_type: rgw, service_id: s3, ssl: true}`:                                {"ssl needs a certificate"},
		`{service_type: rgw, service_id: ` + strings.Repeat("s", 39) + `}`:              {"at most 38"},
		`{service_type: mds, service_id: first-one}`:                                    {"collides with that of mds.first.one"},
		`{service_type: mds, service_id: new, unmanaged: true}`:                         {"unmanaged"},
		`{service_type: nfs, service_id: x-}`:                                           {"begin and end it"},
		`{service_type: nfs, service_id: x, enable_nlm: true}`:                          {"enable_nlm"},
		`{apiVersion: ceph.rook.io/v1, kind: CephNFS}`:                                  {"kubectl"},
	} {
		user := c.with("service_type: mds\nservice_id: first.one\n---\n" + document)
		result := user.Run(t, "apply", "-f", "-")
		result.Fails(t, 1, append(phrases, ":4: ")...)
		if strings.Count(result.Stderr, "\n") != 1 || result.Stdout != "" {
			t.Errorf("%s: want one message, got %+v", document, result)
		}
	}
	c.with("{service_type: mon}\n---\n{service_type: mon}").Run(t, "apply", "-f", "-").Fails(t, 1, "mon is given twice")
	c.with("{service_type: moon}").Run(t, "diff", "-f", "-").Fails(t, 2, "moon")
	c.Run(t, "apply").Fails(t, 2, "-f")
	c.Run(t, "apply", "mdss", "home").Fails(t, 2, "did you mean mds")
	c.Run(t, "apply", "mds").Fails(t, 2, "FILESYSTEM")
	c.Run(t, "apply", "mds", "a/b").Fails(t, 2, "a/b")
	c.Run(t, "apply", "mon", "3", "--placement", "3").Fails(t, 2, "once")
	c.Run(t, "apply", "mds", "home", "--replicas", "0").Fails(t, 2, "1 to 10")
}

func TestRacingAppliesLoseNothing(t *testing.T) {
	c := newCluster(t)
	commands := [][]string{{"apply", "mon", "3"}, {"apply", "mgr", "label:edge"}, {"apply", "rgw", "s3", "2"}, {"apply", "mds", "home"}}
	results := make([]clitest.Result, 20)
	var racers sync.WaitGroup
	for i := range results {
		racers.Go(func() { results[i] = c.Run(t, commands[i%len(commands)]...) })
		racers.Go(func() { c.patch(rook.KindCluster, "ceph", fmt.Sprintf("metadata: {labels: {other-%d: kept}}", i)) })
	}
	racers.Wait()
	changes := 0
	for _, result := range results {
		result.Fails(t, 0)
		if !strings.Contains(result.Stdout, "no change") {
			changes++
		}
	}
	if changes != len(commands) {
		t.Errorf("%d applies reported a change, want one for each of %d services", changes, len(commands))
	}
	if labels := c.get(rook.KindCluster, "ceph").GetLabels(); len(labels) != len(results) {
		t.Errorf("other writers' changes were lost: %v", labels)
	}
	c.has(rook.KindCluster, "ceph", "spec.mon.count", "3", "spec.mgr.count", "2")
	c.has(rook.KindObjectStore, "s3", "spec.gateway.instances", "2")
}

func TestPlacementAllStaysInForce(t *testing.T) {
	c := newCluster(t)
	const notN3 = "{key: kubernetes.io/hostname, operator: NotIn, values: [n3.example]}"
	c.patch(rook.KindCluster, "ceph", `spec: {placement: {all: {tolerations: [{key: control-plane, operator: Exists}],
  nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [`+notN3+`]}]}}}}}`)

	c.Run(t, "apply", "mgr", "n1", "n3").Fails(t, 1, "n3: the node affinity rules it out", "spec.placement.all")
	contains(t, c.prints("mgr: updated", "apply", "mgr", "n[14]").Stderr, "spec.placement.all")
	c.has(rook.KindCluster, "ceph", "spec.mgr.count", "2", "spec.placement.mgr"+requiredTerms,
		"[{matchExpressions: ["+notN3+", {key: kubernetes.io/hostname, operator: In, values: [n1.example, n4.example]}]}]")
	c.prints("mgr: updated", "apply", "mgr", "1")
	c.has(rook.KindCluster, "ceph", "spec.placement.mgr", "null")
}

func TestReplicas(t *testing.T) {
	c := newCluster(t)
	contains(t, c.OK(t, "apply", "mds", "wide", "--replicas", "5").Stderr, "5 replicas on separate hosts, and there are only 4")
	c.OK(t, "apply", "mds", "home", "--replicas", "2")
	c.prints("mds.home: updated", "apply", "mds", "home", "2")
	c.Run(t, "apply", "mds", "home", "2", "--replicas", "3").Fails(t, 1, "never resizes")
	c.has(rook.KindFilesystem, "home", "spec.metadataPool.replicated.size", "2", "spec.metadataServer.activeCount", "2")
}

func TestNoOverwriteAndUnmanaged(t *testing.T) {
	c := newCluster(t)
	c.prints(`[{"name":"nfs.share","outcome":"created"}]`, "apply", "nfs", "share", "2", "--no-overwrite", "-o", "json")
	c.prints("nfs.share: no change", "apply", "nfs", "share", "3", "--no-overwrite")
	c.Run(t, "apply", "nfs", "share", "3", "--unmanaged").Fails(t, 1, "paused only as it is")
	c.prints("nfs.share: updated", "apply", "nfs", "share", "2", "--unmanaged")
	c.has(rook.KindNFS, "share", "metadata.labels", `{do_not_reconcile: "true"}`, "spec.server.active", "2")
	c.prints("nfs.share: updated", "apply", "nfs", "share", "3")
	c.has(rook.KindNFS, "share", "metadata.labels", "null", "spec.server.active", "3")
}

func TestGitOpsOwnerGetsAManifest(t *testing.T) {
	c := newCluster(t)
	c.patch(rook.KindCluster, "ceph", `metadata: {labels: {kustomize.toolkit.fluxcd.io/name: storage}}`)
	defer c.frozen()()
	result := c.with("{service_type: mon, placement: {count: 3}}\n---\n{service_type: mgr}").OK(t, "apply", "-f", "-", "--dry-run", "-o", "yaml")
	contains(t, result.Stderr, "Flux Kustomization storage owns CephCluster", "--dry-run -o yaml")
	clitest.Golden(t, "gitops.yaml", strings.ReplaceAll(result.Stdout, c.Namespace, "rook-ceph"))
	if quiet := c.prints("mon: no change", "apply", "mon", "1"); quiet.Stderr != "" {
		t.Errorf("a warning with nothing to undo: %s", quiet.Stderr)
	}
}
