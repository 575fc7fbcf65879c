package pool_test

import (
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/internal/manifest"
	"github.com/stowage-dev/stowage/test/shared"
)

func saved(t *testing.T, text []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "storage.yaml")
	must(t, os.WriteFile(path, text, 0o600))
	return path
}

// No operator runs, so the hosts that the examples name are never called.
func TestKadalusExamplesAreAcceptedOrRefusedForAReason(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(shared.Path(t, "kadalu/examples"), "*"))
	must(t, err)
	cli := start(t)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "minikube"}}
	must(t, server.Client.Create(t.Context(), node))
	defer func() { must(t, server.Client.Delete(t.Context(), node)) }()
	accepted := map[string]bool{"sample-external-config.yaml": true, "sample-external-storage.yaml": true, "storage-config.yaml": true}
	documents, err := manifest.ReadFiles(nil, files...)
	must(t, err)
	for _, document := range documents {
		if path := saved(t, document.JSON); accepted[filepath.Base(document.Source)] {
			cli.OK(t, "apply", "-f", document.Source)
			cli.OK(t, "diff", "-f", document.Source)
		} else {
			cli.Run(t, "apply", "-f", path).Fails(t, 1, "spec.storage[0].device", "is an image file", "give DIR as the path")
		}
	}
	made := pools(t)
	if len(documents) != 10 || len(made) != len(accepted) {
		t.Fatalf("%d documents made %d pools", len(documents), len(made))
	}
	for _, p := range made {
		if p.ClassName() != "kadalu."+p.Name || p.Spec.SingleVolume != (p.Name == "pv-ext") {
			t.Errorf("pool %s is %+v", p.Name, p.Spec)
		}
	}
}

func TestAManifestNeverTakesBricksFromKadalu(t *testing.T) {
	const text = "apiVersion: kadalu-operator.storage/v1alpha1\nkind: KadaluStorage\nmetadata: {name: theirs}\nspec:\n  type: Replica1\n  storage: [{node: n1, path: /srv/a}]\n"
	cli := start(t)
	cli.Run(t, "apply", "-f", saved(t, []byte(text+"  volume_id: 5934c32f-fff2-8c1a-cd2b-2a1f5a05d9b1\n"))).Fails(t, 1, "spec.volume_id", "stowage pool adopt")
	class := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "kadalu.theirs"}, Provisioner: "kadalu"}
	must(t, server.Client.Create(t.Context(), class))
	cli.Run(t, "apply", "-f", saved(t, []byte(text))).Fails(t, 1, "stowage pool adopt theirs")
	must(t, server.Client.Delete(t.Context(), class))
	if made := pools(t); len(made) > 0 {
		t.Errorf("pool %s was made", made[0].Name)
	}
}

func TestEveryRefusedManifestIsNamed(t *testing.T) {
	manifest := func(name string) string {
		return "---\napiVersion: kadalu-operator.storage/v1alpha1\nkind: KadaluStorage\nmetadata: {name: " + name +
			"}\nspec:\n  type: Replica1\n  storage: [{node: n1, device: /srv/a.img}]\n"
	}
	start(t).Run(t, "apply", "--dry-run", "-f", saved(t, []byte(manifest("one")+manifest("two")))).Fails(t, 1, "one is refused", "two is refused")
}
