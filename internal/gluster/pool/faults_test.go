package pool_test

import (
	"fmt"
	"net"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/test/faults"
)

// forever is a heal that lasts until the story ends it.
const forever = 1 << 20

func TestAPoolsLifeUnderFaults(t *testing.T) {
	installRights(t)
	faults.Sweep(t, server, func(r *faults.Run) {
		s := newStage(r)
		s.create(s.replica3())
		s.untilPoolIs(pool.ReasonHealthy)
		s.wantCreated()

		s.brick(1).stamped = false
		s.untilPoolIs(pool.ReasonBrickRefused)
		volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: s.name}, Spec: corev1.PersistentVolumeSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}, Capacity: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: v1alpha1.PoolDriver, VolumeHandle: s.name + "/v"}},
		}}
		s.must(server.Client.Create(r.Context(), volume))
		s.must(server.Client.Delete(r.Context(), s.pool()))
		s.untilPoolIs(pool.ReasonVolumesRemain)
		volume.Finalizers = nil
		s.must(server.Client.Update(r.Context(), volume))
		s.must(server.Client.Delete(r.Context(), volume))
		r.Until("the pool's end", func() bool { return !s.state("", "P", &v1alpha1.StoragePool{}) })
	})
}

// replaceSource asks to replace a brick that another needs for a heal.
func replaceSource(r *faults.Run) *stage {
	s := servingStage(r, (*world).replica3)
	s.blames[[2]int{0, 1}] = forever
	s.await(s.ask(replace(0, s.withSpare(), false)), "has the good copy")
	return s
}

func TestOperationsUnderFaults(t *testing.T) {
	installRights(t)
	faults.SweepAll(t, server, "replace", map[string]faults.Story{
		"replace": func(r *faults.Run) {
			s := replaceSource(r)
			clear(s.blames)
			s.await(s.op, "has been refilled")
		},
		"cancel and restart": func(r *faults.Run) {
			s := replaceSource(r)
			s.withdraw(s.op)
			s.reconciler.Settings.Image, s.operations.Settings.Image = "next", "next"
			r.Restart()
			s.await(s.ask(v1alpha1.PoolWork{Restart: &v1alpha1.RestartPool{}}), "wait to be healed")
			clear(s.blames)
			s.await(s.op, "are up to date")
		},
		"grow and shrink": func(r *faults.Run) {
			s := servingStage(r, oneCopy(1))
			s.holder(s.nodes[0], installed.Image)
			s.follow()
			s.await(s.expand(), "has 2 sets")
			s.withdraw(s.op)
			s.await(s.removeSet(0), "has left pool")
		},
	})
}

func TestEveryEditOfAPool(t *testing.T) {
	installRights(t)
	glusterd, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = glusterd.Close() })
	external := fmt.Sprintf("type: External, bricks: null, external: {hosts: [127.0.0.1], port: %d, volume: theirs}", glusterd.Addr().(*net.TCPAddr).Port)
	faults.Specs{
		Begin: func(r *faults.Run) client.Object {
			s := newStage(r)
			return &v1alpha1.StoragePool{ObjectMeta: metav1.ObjectMeta{Name: s.name}, Spec: oneCopy(2)(s.world)}
		},
		Fields: map[string]faults.Edit{
			"type":                  {To: "type: Replica2", OneWay: true},
			"bricks":                {To: "bricks: [{node: other, path: /srv}]", OneWay: true},
			"removedSets":           {To: "removedSets: [1]", OneWay: true},
			"disperse":              {To: "disperse: {data: 2, redundancy: 1}", OneWay: true},
			"tiebreaker":            {To: "tiebreaker: {node: other, path: /srv}", OneWay: true},
			"volumeID":              {To: "volumeID: 11111111-1111-1111-1111-111111111111"},
			"singleVolume":          {To: "singleVolume: true"},
			"storageClassName":      {To: "storageClassName: other"},
			"tls":                   {To: "tls: true"},
			"options":               {To: "options: {network.ping-timeout: '25'}"},
			"tolerations":           {To: "tolerations: [{operator: Exists}]"},
			"resources":             {To: "resources: {limits: {memory: 2Gi}}"},
			"suspend":               {To: "suspend: true"},
			"external.hosts":        {From: external, To: "external: {hosts: [localhost]}", OneWay: true},
			"external.volume":       {From: external, To: "external: {volume: other}", OneWay: true},
			"external.mountOptions": {From: external, To: "external: {mountOptions: [log-level=ERROR]}", OneWay: true},
			"tolerations, External": {From: external, To: "tolerations: [{operator: Exists}]", OneWay: true},
			"resources, External":   {From: external, To: "resources: {limits: {memory: 2Gi}}", OneWay: true},
			"external.port":         {Elsewhere: "TestAnExternalPoolFollowsItsHosts"},
			"allowSharedNodes":      {Elsewhere: "TestTheSchemaJudgesNewPools"},
			"reclaimPolicy":         {Elsewhere: "TestThePoolsReclaimPolicyIsReadLive"},
		},
		Bad: []string{"options: {network.ping-timeout: '0'}", "options: {no.such-option: 'on'}"},
	}.Check(t, server)
}

func TestEveryEditOfAnOperation(t *testing.T) {
	installRights(t)
	faults.Specs{
		Begin: func(r *faults.Run) client.Object {
			s := servingStage(r, onPaths(v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica2}, 2))
			s.blames[[2]int{0, 1}] = forever
			s.op = &v1alpha1.PoolOperation{ObjectMeta: metav1.ObjectMeta{Name: s.name}, Spec: v1alpha1.PoolOperationSpec{
				Pool: s.name, VolumeID: s.pool().Status.VolumeID, Work: v1alpha1.PoolWork{Restart: &v1alpha1.RestartPool{}},
			}}
			return s.op
		},
		Fields: map[string]faults.Edit{
			"pool":      {To: "pool: other", OneWay: true},
			"volumeID":  {To: "volumeID: 11111111-1111-1111-1111-111111111111", OneWay: true},
			"work":      {To: "work: {restart: {all: true}}", OneWay: true},
			"suspend":   {To: "suspend: true"},
			"confirmed": {Elsewhere: "TestAnAdoptionSurvivesADeathAfterEachWrite"},
		},
		Bad: []string{"suspend: true"},
	}.Check(t, server)
}
