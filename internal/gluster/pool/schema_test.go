package pool_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// on is a list of bricks, one on each node named by a letter.
func on(nodes string) string {
	var bricks []string
	for i, node := range nodes {
		bricks = append(bricks, fmt.Sprintf("{node: host-%c, path: /b%d}", node, i))
	}
	return "bricks: [" + strings.Join(bricks, ", ") + "]"
}

func document(t *testing.T, name, spec string) *unstructured.Unstructured {
	t.Helper()
	var object unstructured.Unstructured
	if err := yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: stowage.dev/v1alpha1, kind: StoragePool, metadata: {name: %s}, spec: {%s}}", name, spec), &object); err != nil {
		t.Fatal(err)
	}
	return &object
}

func judge(t *testing.T, what string, err error, refusal string) {
	t.Helper()
	if (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
		t.Errorf("%.200s: error %.400v, want %q", what, err, refusal)
	}
}

func TestTheSchemaJudgesNewPools(t *testing.T) {
	const external = "external: {hosts: [a], volume: v}"
	for spec, refusal := range map[string]string{
		"type: Replica1, " + on("aa"):                                  "",
		"type: Replica2, " + on("abba"):                                "",
		"type: Replica3, " + on(strings.Repeat("abc", 32)):             "",
		"type: Replica3, allowSharedNodes: true, " + on("aaa"):         "",
		"type: Arbiter, bricks: [{pvc: a}, {pvc: b}, {pvc: c}]":        "",
		"type: External, " + external:                                  "",
		"type: Replica2, tiebreaker: {node: c, path: /t}, " + on("ab"): "",
		"type: Disperse, disperse: {data: 16, redundancy: 8}, " + on(strings.Repeat("abcdefghijklmnopqrstuvwx", 4)): "",

		"type: Replica4, " + on("a"):                                         "Unsupported value",
		"type: Replica3":                                                     "bricks are needed",
		"type: Replica2, " + on("abc"):                                       "multiples of 2",
		"type: Replica3, " + on("abcd"):                                      "multiples of 3",
		"type: Arbiter, " + on("ab"):                                         "multiples of 3",
		"type: Replica3, " + on("aba"):                                       "same node",
		"type: Replica3, " + on(strings.Repeat("abc", 31)+"abb"):             "same node",
		"type: Disperse, " + on("abc"):                                       "disperse is needed",
		"type: Disperse, disperse: {data: 2, redundancy: 1}, " + on("abcd"):  "data + redundancy",
		"type: Disperse, disperse: {data: 2, redundancy: 2}, " + on("abcd"):  "greater than redundancy",
		"type: Disperse, disperse: {data: 3, redundancy: 1}, " + on("abcd"):  "must be even",
		"type: Disperse, disperse: {data: 2, redundancy: 0}, " + on("ab"):    "greater than or equal to 1",
		"type: Disperse, disperse: {data: 4, redundancy: 1}, " + on("abcda"): "same node",
		"type: Replica3, tiebreaker: {node: d, path: /t}, " + on("abc"):      "only a Replica2",
		"type: Replica2, tiebreaker: {node: host-b, path: /t}, " + on("ab"):  "on a brick's node",
		"type: Replica1, bricks: [{node: a, path: /p, device: sdb}]":         "exactly one of",
		"type: Replica1, bricks: [{path: /p}]":                               "needs a node",
		"type: Replica1, bricks: [{node: a, pvc: p}]":                        "takes none",
		"type: Replica1, bricks: [{node: a, path: /}]":                       "absolute",
		"type: Replica1, bricks: [{node: a, path: /srv/../etc}]":             "absolute",
		"type: Replica1, volumeID: nine, " + on("a"):                         "volumeID",
		"type: External":                                      "external is needed",
		"type: External, tls: true, " + external:              "takes no tls",
		"type: External, " + external + ", " + on("a"):        "takes none",
		"type: External, external: {hosts: [--a], volume: v}": "hosts",

		"type: External, tolerations: [], resources: {}, " + external:     "",
		"type: External, tolerations: [{operator: Exists}], " + external:  "takes no tolerations",
		"type: External, resources: {limits: {memory: 1Gi}}, " + external: "takes no resources",
	} {
		judge(t, spec, server.Client.Create(t.Context(), document(t, "schema", spec), client.DryRunAll), refusal)
	}
	for _, name := range []string{"has.dot", strings.Repeat("a", 41)} {
		judge(t, name, server.Client.Create(t.Context(), document(t, name, "type: Replica1, "+on("a")), client.DryRunAll), "at most 40")
	}
}

func TestTheSchemaJudgesChanges(t *testing.T) {
	p := document(t, "changes", "type: Replica3, "+on("abc"))
	if err := server.Client.Create(t.Context(), p); err != nil {
		t.Fatal(err)
	}
	for change, refusal := range map[string]string{
		"reclaimPolicy: Archive, options: {a: b}, tolerations: [{operator: Exists}], resources: {limits: {memory: 1Gi}}": "",
		"bricks: [{node: host-b, path: /b1}, {node: host-a, path: /b0}, {node: host-c, path: /b2}]":                      "cannot be reordered",

		on("abcabc"):          "cannot be reordered",
		"type: Arbiter":       "type cannot change",
		"tls: true":           "tls cannot change",
		"singleVolume: true":  "singleVolume cannot change",
		"storageClassName: x": "storageClassName cannot change",
		"volumeID: 83878c91-1713-3890-2e0f-e0fb97a8c47a": "volumeID cannot change",
	} {
		patch, err := document(t, p.GetName(), change).MarshalJSON()
		if err != nil {
			t.Fatal(err)
		}
		judge(t, change, server.Client.Patch(t.Context(), p.DeepCopy(), client.RawPatch(types.MergePatchType, patch), client.DryRunAll), refusal)
	}
}
