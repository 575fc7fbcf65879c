package osd

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/nodetask"
	"github.com/stowage-dev/stowage/test/faults"
)

// stories are whole removals of osd.0, with the user's part in them.
var stories = map[string]func(*world){
	"replace": func(w *world) {
		w.addDB(0)
		w.setInSpec([]any{map[string]any{"name": w.name, "devices": []any{map[string]any{"name": "sda"}}}}, "storage", "nodes")
		w.ask(spec{Action: replace, Zap: true})
		w.swap(0, "sda", "sdb")
		w.until(0, ReasonReplaced)
	},
	"delegate": func(w *world) {
		w.rookVersion = "v1.21.0"
		w.editDeployment(0, func(d *appsv1.Deployment) { d.Labels[rook.VersionLabel] = w.rookVersion })
		w.useAllDevices()
		w.ask(spec{Action: replace})
		w.swap(0, "sda", "sdb")
		w.until(0, ReasonReplaced)
	},
	"remove": func(w *world) {
		w.ask(spec{Action: remove})
		w.until(0, ReasonIDReserved)
		w.pull("sda")
		w.until(0, ReasonRemoved)
	},
	"force": func(w *world) {
		// With a second host down, the data has nowhere to go.
		w.ceph.osds[3].Up, w.ceph.unfound = false, 1
		w.pull("sda")
		w.move()
		w.ask(spec{Action: remove, Force: true})
		w.untilHeldBy("unfound")
		w.ceph.unfound, w.ceph.osds[1].Up = 0, false
		w.untilHeldBy("1 current copies elsewhere")
		w.ceph.osds[1].Up, w.ceph.pgState = true, "peering"
		w.untilHeldBy("is peering")
		w.ceph.pgState = ""
		w.until(0, ReasonRemoved)
	},
	"stop": func(w *world) {
		w.beginDrain()
		_, err := Stop(w.Context(), w.kube, w.removal(0))
		w.must(err)
		w.until(0, ReasonStopped)
	},
	"delete and ask again": func(w *world) {
		w.beginDrain()
		w.must(w.kube.Delete(w.Context(), w.removal(0)))
		w.untilTrue(0, "its deletion", func() bool { return w.removal(0) == nil })
		w.beginDrain()
		w.reuseID()
		w.until(0, ReasonIdentityMismatch)
	},
}

func (w *world) beginDrain() {
	w.ceph.stuck = true
	w.ask(spec{Action: remove})
	w.until(0, ReasonDraining)
}

func (w *world) untilHeldBy(blocker string) {
	w.Helper()
	w.untilTrue(0, blocker, func() bool { return strings.Contains(w.outcome(0).Message, blocker) })
}

func TestRemovalsUnderFaults(t *testing.T) {
	onStage := map[string]faults.Story{}
	for name, story := range stories {
		onStage[name] = func(r *faults.Run) { story(staged(r)) }
	}
	faults.SweepAll(t, server, "replace", onStage)
}

func TestEveryEditOfARemoval(t *testing.T) {
	faults.Specs{
		Begin: func(r *faults.Run) kubeclient.Object {
			w := staged(r)
			w.addDB(0)
			w.plug("sdb")
			w.plug("nvme1n1").Rotational = false
			w.publish()
			w.ceph.stuck = true
			uuid := w.ceph.osds[0].UUID
			return &v1alpha1.OSDRemoval{
				ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.OSDRemovalName(0, uuid)},
				Spec:       spec{ClusterNamespace: w.name, OSDUUID: uuid, Action: replace},
			}
		},
		Fields: map[string]faults.Edit{
			"clusterNamespace": {To: "clusterNamespace: other"},
			"osdID":            {To: "osdID: 1"},
			"osdUUID":          {To: "osdUUID: " + newUUID(9)},
			"action":           {To: "action: Remove"},
			"zap":              {To: "zap: true"},
			"with":             {To: "with: id-sdb"},
			"withDB":           {To: "withDB: id-nvme1n1"},
			"stop":             {To: "stop: true", OneWay: true},
			"suspend":          {To: "suspend: true"},
			"force":            {Elsewhere: "TestOneDeadOSDOfThreeNeedsForce"},
			"maxParallel":      {Elsewhere: "TestRemovalsQueueUnderTheCap"},
		},
	}.Check(t, server)
}

func staged(r *faults.Run) *world {
	w := newWorld(r.T, 3)
	w.run = r
	r.Start(faults.Cast{
		Process: &w.process,
		Register: func(mgr manager.Manager, live kubeclient.Client) error {
			fresh := *w.reconciler
			fresh.Live, fresh.Now = live, r.Now
			return fresh.register(mgr)
		},
		Move:    w.move,
		Release: func() { w.ceph.stuck = false },
		Always:  w.keepsPromises(),
		Outcome: func() []string {
			return append(w.state(), w.outcome(0).Reason, fmt.Sprintf("%d wipes, %d prepares", len(ranAs[nodetask.Wipe](w)), len(ranAs[nodetask.Prepare](w))))
		},
		MayChange: map[string][]string{
			"CephCluster": {"spec.storage.nodes"},
			"Node":        {"spec.taints"},
			"StorageNode": {"spec.claims", "spec.awaitingDisk", "spec.lights"},
			"Deployment": {
				"spec.replicas", "metadata.labels." + rook.FenceLabel, "metadata.annotations." + rook.ReplaceRequested, "metadata.annotations." + RemovalKey, faults.Deletion,
			},
		},
		Restored:   []string{"CephCluster", "Deployment", "Node", "OSDRemoval", "StorageNode"},
		Distrusted: []string{"Deployment", "OSDRemoval"},
	})
	return w
}

// keepsPromises holds for removals of the first osd.0.
func (w *world) keepsPromises() func(faults.Write) error {
	first, told := w.ceph.osds[0], 0
	uuid := first.UUID
	return func(write faults.Write) error {
		commands := strings.Join(w.ceph.changes[told:], "; ")
		told = len(w.ceph.changes)
		var deployment appsv1.Deployment
		var job batchv1.Job
		switch now := w.ceph.osds[0]; {
		case now != nil && now != first && (commands != "" || write.Kind == "Deployment"):
			return fmt.Errorf("another OSD has the id, and was touched (%s)", commands)
		case strings.Contains(commands, "--force"):
			return w.mayForce(commands)
		case write.Kind == "Deployment" && write.After(&deployment) && *deployment.Spec.Replicas == 0 && first.UUID == uuid && first.PGs > 0 && !w.removal(0).Spec.Force:
			return errors.New("the OSD was stopped while it had PGs")
		case write.Created("Job") && write.After(&job):
			return w.mayRun(&job, first.UUID == uuid)
		}
		return nil
	}
}

// mayForce refuses to overrule Ceph unasked, or while the other OSDs do not have all the data.
func (w *world) mayForce(commands string) error {
	copies := 0
	for id, osd := range w.ceph.osds {
		copies += bit(id != 0 && osd.Up)
	}
	switch {
	case !w.removal(0).Spec.Force:
		return fmt.Errorf("nobody asked for %s", commands)
	case w.ceph.unfound > 0 || w.ceph.pgState != "" || copies < w.ceph.osdMap().Pools[0].MinSize:
		return fmt.Errorf("%s with %d objects unfound, %d other copies, and PGs %q", commands, w.ceph.unfound, copies, w.ceph.pgState)
	}
	return nil
}

// mayRun refuses a task that would erase what nobody has given up.
func (w *world) mayRun(job *batchv1.Job, osdLives bool) error {
	task := job.Labels[nodetask.TaskLabel]
	wipes, prepares := task == nodetask.Wipe{}.Task(), task == nodetask.Prepare{}.Task()
	switch {
	case (wipes || prepares) && osdLives:
		return fmt.Errorf("%s starts while Ceph has the OSD", task)
	case wipes && !w.removal(0).Spec.Zap:
		return errors.New("a disk is wiped without zap")
	case !prepares:
		return nil
	}
	var request nodetask.Prepare
	w.must(json.Unmarshal([]byte(job.Spec.Template.Spec.Containers[0].Args[1]), &request))
	for _, volume := range slices.DeleteFunc([]*nodetask.NewVolume{&request.Data, request.DB}, func(v *nodetask.NewVolume) bool { return v == nil || v.Reuse != nil }) {
		claim, _ := w.storageNode().Claim(volume.DiskID)
		if disk := w.disk(volume.DiskID); disk == nil || !disk.Available() || claim.Kind != v1alpha1.ClaimOSDRemoval {
			return fmt.Errorf("disk %q is prepared, and is not blank and ours: %+v, %+v", volume.DiskID, disk, claim)
		}
	}
	return nil
}
