package takeover_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/operation"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/accounts"
	"github.com/stowage-dev/stowage/test/faults"
)

func TestTakeoversUnderFaults(t *testing.T) {
	accounts.Client(t, server, settings.Default().ServiceAccounts.Operator) // installed within a run, the rights would end with it
	faults.SweepAll(t, server, "", map[string]faults.Story{
		"adopt": func(r *faults.Run) {
			s := adoptionStage(r)
			s.await(awaitsUser)
			s.op.Spec.Confirmed = true
			s.must(server.Client.Update(r.Context(), s.op))
			s.await("is Stowage's for good")
		},
		"go back": func(r *faults.Run) {
			s := adoptionStage(r)
			before := s.kadalu()
			s.await(awaitsUser)
			s.must(server.Client.Delete(r.Context(), s.op))
			s.await("gone")
			if diff := cmp.Diff(before, s.kadalu()); diff != "" {
				r.Error(diff)
			}
		},
		"import": func(r *faults.Run) { importStage(r).await("serves again") },
	})
}

// stage is a world whose operator runs under the fault harness.
type stage struct {
	*world
	run *faults.Run
}

func adoptionStage(r *faults.Run) stage {
	s := stage{newWorld(r.T).askForAdoption(), r}
	s.start(s.kadalu, func() error {
		both := s.get(s.name, &corev1.PersistentVolume{}) && s.get("kadalu."+s.name, &storagev1.StorageClass{})
		if !both && !s.hasJournal() {
			return errors.New("the volume or its class is gone, and nothing remembers it")
		}
		return s.checkServers()
	})
	return s
}

func importStage(r *faults.Run) stage {
	s := stage{newWorld(r.T).askForImport(), r}
	s.volumes = []volume.Record{{Name: s.name, Claim: s.name + "/home", Kind: volume.Directory, State: volume.Live, SizeBytes: 1 << 30}}
	s.start(func() []any {
		var pv corev1.PersistentVolume
		var claim corev1.PersistentVolumeClaim
		return []any{s.get(s.name, &pv), pv.Spec, s.get("home", &claim), claim.Spec}
	}, func() error {
		var pool v1alpha1.StoragePool
		if s.get(s.name, &pool) && pool.Annotations[v1alpha1.HoldVolumesAnnotation] == "" && !s.get(s.name, &corev1.PersistentVolume{}) {
			return errors.New("the pool makes new volumes before its old one has a PersistentVolume")
		}
		return nil
	})
	return s
}

func (s stage) start(objects func() []any, promises func() error) {
	s.run.Start(faults.Cast{
		Client: s.operator, Process: &s.process,
		Register: func(mgr manager.Manager, live client.Client) error {
			return s.reconciler(live, s.run.Now).Register(mgr)
		},
		Move:    func() { s.servePool(); s.react() },
		Always:  func(write faults.Write) error { return errors.Join(promises(), checkNotRefused(write)) },
		Outcome: func() []string { return s.describe(objects()) },
		MayChange: map[string][]string{
			"ConfigMap":        {"data"},
			"Deployment":       {"spec.replicas", "metadata.annotations.stowage.dev/"},
			"StatefulSet":      {"spec.replicas", faults.Deletion},
			"PersistentVolume": {"metadata.finalizers", faults.Deletion},
			"StorageClass":     {faults.Deletion},
		},
		Restored: []string{"PoolOperation", "ConfigMap", "PersistentVolume", "StorageClass"},
	})
}

// checkNotRefused holds because these stories have only faults that pass.
func checkNotRefused(write faults.Write) error {
	var op v1alpha1.PoolOperation
	if write.Kind != "PoolOperation" || !write.After(&op) {
		return nil
	}
	if said, _ := reconcile.Read(op.Status.Conditions, op.Generation); said.Reason == operation.ReasonRefused {
		return fmt.Errorf("the user is told to act on a passing fault: %s", said.Message)
	}
	return nil
}

func (s stage) await(text string) {
	s.Helper()
	s.run.Until(text, func() bool { return strings.Contains(s.said(), text) })
}

var anyUUID = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// describe leaves out the names and ids, which each run has its own of.
func (s stage) describe(objects []any) (lines []string) {
	var pool v1alpha1.StoragePool
	s.get(s.name, &pool)
	for _, value := range append(objects, s.said(), s.op.Finalizers, s.op.Status.Notes, pool.Spec, pool.Annotations, pool.Status.Operation) {
		text, err := json.Marshal(value)
		s.must(err)
		lines = append(lines, anyUUID.ReplaceAllString(strings.ReplaceAll(string(text), s.name, "P"), "ID"))
	}
	return lines
}
