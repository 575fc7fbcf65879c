package volume_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/clitest"
)

func TestWithNoProvisionerVolumesAreListedAndNothingIsPurged(t *testing.T) {
	server := apiserver.New(t, apiserver.Options{Stowage: true})
	cli := clitest.CLI{Kubeconfig: server.Kubeconfig}
	if got := cli.OK(t, "volume", "ls", "-o", "json").Stdout; got != "[]\n" {
		t.Errorf("an empty listing is %q", got)
	}
	for _, object := range []client.Object{
		&v1alpha1.StoragePool{
			ObjectMeta: metav1.ObjectMeta{Name: "shared"},
			Spec:       v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica1, Bricks: []v1alpha1.Brick{{Node: "n", Path: "/a"}}},
		},
		&corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pvc-1"}, Spec: corev1.PersistentVolumeSpec{
			Capacity:    corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("2Gi")},
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany},
			ClaimRef:    &corev1.ObjectReference{Namespace: "web", Name: "uploads"},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{
				Driver: v1alpha1.PoolDriver, VolumeHandle: "shared/pvc-1", VolumeAttributes: map[string]string{"volumeKind": "Directory"},
			}},
		}},
	} {
		if err := server.Client.Create(t.Context(), object); err != nil {
			t.Fatal(err)
		}
	}
	listed := cli.OK(t, "volume", "ls", "shared")
	if row := "shared  pvc-1  web/uploads  Directory  2.0 GiB  -"; !strings.Contains(listed.Stdout, row) || !strings.Contains(listed.Stderr, "unknown") {
		t.Errorf("want the row %q and a warning, and got:\n%s%s", row, listed.Stdout, listed.Stderr)
	}
	cli.Run(t, "volume", "ls", "typo").Fails(t, 1, `there is no pool "typo"`)
	cli.Run(t, "volume", "purge-archived", "shared", "--yes").Fails(t, 1, "archived volumes are unknown")
	cli.Run(t, "volume", "purge-archived").Fails(t, 2)
}
