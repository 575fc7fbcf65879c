//go:build linux

package rig

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/test/lab"
	"github.com/stowage-dev/stowage/test/rookcrds"
	"github.com/stowage-dev/stowage/test/rookstandin"
)

// Namespace holds Rook, and the CephCluster of the same name.
const Namespace = "rook-ceph"

// RookVariable names a folder with Rook's crds.yaml, common.yaml and operator.yaml, and
// its image as a *.tar archive. When it is set, the real operator runs in place of the stand-in.
const RookVariable = "STOWAGE_LAB_ROOK"

//go:embed files
var files embed.FS

// operatorSettings make Rook fit the lab, which has loop disks and none of the CSI images.
var operatorSettings = map[string]string{
	"ROOK_CEPH_ALLOW_LOOP_DEVICES": "true",
	"ROOK_CSI_DISABLE_DRIVER":      "true",
	"ROOK_CSI_ENABLE_CEPHFS":       "false",
	"ROOK_CSI_ENABLE_RBD":          "false",
	"ROOK_USE_CSI_OPERATOR":        "false",
}

// RealRook tells whether the real operator is to run.
func RealRook() bool { return os.Getenv(RookVariable) != "" }

// StartCeph installs Rook or its stand-in, and waits for a Ceph with a monitor, a manager and no OSD.
func (r *Rig) StartCeph(ctx context.Context) error {
	install := r.installStandIn
	if RealRook() {
		install = r.installRook
	}
	ceph, err := lab.CephImage(ctx)
	if err != nil {
		return err
	}
	if err := r.Load(ctx, ceph); err != nil {
		return err
	}
	if err := install(ctx); err != nil {
		return err
	}
	if err := r.create(ctx, files, "files/cluster.yaml"); err != nil {
		return err
	}
	if err := r.AwaitRook(ctx); err != nil {
		return err
	}
	if err := r.create(ctx, files, "files/toolbox.yaml"); err != nil {
		return err
	}
	return Wait(ctx, "Ceph's manager", func(ctx context.Context) error {
		var manager struct{ Available bool }
		if err := r.CephJSON(ctx, &manager, "mgr", "stat"); err != nil || manager.Available {
			return err
		}
		return errors.New("none is available")
	})
}

func (r *Rig) installStandIn(ctx context.Context) error {
	crds, err := rookcrds.Load(rookcrds.V118)
	if err != nil {
		return err
	}
	for _, crd := range crds {
		if err := client.IgnoreAlreadyExists(r.Client.Create(ctx, crd)); err != nil {
			return err
		}
	}
	img, err := lab.CephImageWith(ctx, rookstandin.Image, "github.com/stowage-dev/stowage/test/rookstandin/cmd/rookstandin")
	if err != nil {
		return err
	}
	if err := r.Load(ctx, img); err != nil {
		return err
	}
	return r.create(ctx, files, "files/standin.yaml")
}

func (r *Rig) installRook(ctx context.Context) error {
	dir := os.Getenv(RookVariable)
	archives, err := fs.Glob(os.DirFS(dir), "*.tar")
	if err != nil || len(archives) == 0 {
		return fmt.Errorf("%s names %s, which has no *.tar: put Rook's image archive there, or unset it", RookVariable, dir)
	}
	for _, archive := range archives {
		if err := r.LoadArchive(ctx, filepath.Join(dir, archive)); err != nil {
			return err
		}
	}
	for _, name := range []string{"crds.yaml", "common.yaml", "operator.yaml"} {
		if err := r.create(ctx, os.DirFS(dir), name); err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
	}
	return nil
}

// create makes those objects of a manifest that do not exist.
func (r *Rig) create(ctx context.Context, folder fs.FS, name string) error {
	text, err := fs.ReadFile(folder, name)
	if err != nil {
		return err
	}
	for documents := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text)); ; {
		object := &unstructured.Unstructured{}
		switch err := documents.Decode(&object.Object); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("%s: %w", name, err)
		case object.Object == nil:
			continue
		}
		if object.GetName() == "rook-ceph-operator-config" {
			for key, value := range operatorSettings {
				if err := unstructured.SetNestedField(object.Object, value, "data", key); err != nil {
					return err
				}
			}
		}
		// A new kind or a new namespace's service account takes a moment to appear.
		if err := Wait(ctx, object.GetKind()+" "+object.GetName()+" to be accepted", func(ctx context.Context) error {
			return client.IgnoreAlreadyExists(r.Client.Create(ctx, object))
		}); err != nil {
			return err
		}
	}
}

// Cluster reads the CephCluster.
func (r *Rig) Cluster(ctx context.Context) (rook.Cluster, error) {
	return rook.FindCluster(ctx, r.Client, rook.Selector{Namespace: Namespace})
}

// AwaitRook waits until Rook has carried out the CephCluster's present spec.
func (r *Rig) AwaitRook(ctx context.Context) error {
	return Wait(ctx, "Rook to finish", func(ctx context.Context) error {
		cluster, err := r.Cluster(ctx)
		if err != nil {
			return err
		}
		s, err := cluster.Status()
		if err != nil {
			return err
		}
		if s.Phase != "Ready" || s.ObservedGeneration != cluster.GetGeneration() {
			return fmt.Errorf("%s at generation %d of %d: %s", s.Phase, s.ObservedGeneration, cluster.GetGeneration(), s.Message)
		}
		return nil
	})
}

// Play restarts the stand-in as another release of Rook. That starts an orchestration, which relabels the Deployments.
func (r *Rig) Play(ctx context.Context, release rookstandin.Release) error {
	if RealRook() {
		return errors.New("only the stand-in can play another release")
	}
	patch := fmt.Sprintf(`[{"op": "replace", "path": "/spec/template/spec/containers/0/command/2", "value": %q}]`, release)
	if _, err := Output(r.Kubectl(ctx, "-n", Namespace, "patch", "deployment", "rook-ceph-operator", "--type=json", "-p", patch)); err != nil {
		return err
	}
	if _, err := Output(r.Kubectl(ctx, "-n", Namespace, "wait", "deployment/rook-ceph-mgr-a", "--timeout="+Patience.String(),
		"--for=jsonpath={.metadata.labels.rook-version}="+string(release))); err != nil {
		return err
	}
	return r.AwaitRook(ctx)
}
