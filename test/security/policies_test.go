package security_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	cephclient "github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/test/accounts"
)

// ownNode is the node in the token of a per-node account.
const ownNode = "own"

// The bodies of objects, to which a case adds the metadata.
const (
	template    = `template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}`
	deployment  = `apiVersion: apps/v1, kind: Deployment, spec: {selector: {matchLabels: {a: b}}, ` + template + `}`
	statefulSet = `apiVersion: apps/v1, kind: StatefulSet, spec: {selector: {matchLabels: {a: b}}, ` + template + `}`
	job         = `apiVersion: batch/v1, kind: Job, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}`
	claim       = `apiVersion: v1, kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}}}`
	configMap   = `apiVersion: v1, kind: ConfigMap`
	storageNode = `apiVersion: stowage.dev/v1alpha1, kind: StorageNode`
	cephCluster = `apiVersion: ceph.rook.io/v1, kind: CephCluster, spec: {cephVersion: {image: ""}}`
	kadalus     = `, labels: {app.kubernetes.io/part-of: kadalu}`
)

func volume(source string) string {
	return `apiVersion: v1, kind: PersistentVolume, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1}, ` + source + `}`
}

func volumeOf(driver string) string { return volume(`csi: {volumeHandle: h, driver: ` + driver + `}`) }

func classOf(driver string) string {
	return `apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: ` + driver
}

func cephUser(spec string) string {
	return `apiVersion: ceph.rook.io/v1, kind: CephClient, spec: {` + spec + `}`
}

func eventFrom(node, kind string) string {
	return `apiVersion: events.k8s.io/v1, kind: Event, eventTime: "2020-01-01T00:00:00.000000Z", type: Warning, action: a, reason: r, ` +
		`reportingController: pool.stowage.dev, reportingInstance: ` + node + `, regarding: {namespace: away, name: p, kind: ` + kind + `}`
}

// The writes. Any other is a merge patch, of the status if it begins with that.
const (
	create = "create"
	apply  = "apply"
	remove = "delete"

	scale   = `{"spec":{"replicas":0}}`
	label   = `{"metadata":{"labels":{"app.kubernetes.io/part-of":"kadalu","ceph.rook.io/a":"b"}}}`
	hostPID = `{"spec":{"template":{"spec":{"hostPID":true}}}}`
	bind    = `{"spec":{"volumeName":"another"}}`
	rebind  = `{"spec":{"claimRef":{"namespace":"a","name":"b"}}}`
)

// A trial is one object, and the writes that RBAC grants and a policy then lets through or refuses.
type trial struct {
	body, metadata   string
	allowed, refused []string
}

func these(writes ...string) []string { return writes }

func trials() map[string][]trial {
	names, bootstrap := installed.ServiceAccounts, `caps: {mon: allow profile bootstrap-osd}`
	cores, token := `{"status":{"cores":{"state":"InForce"}}}`, `{"status":{"refreshToken":"x"}}`
	return map[string][]trial{
		names.Agent: {
			{storageNode, "name: own", these(create, token), these(cores)},
			{storageNode, "name: other", nil, these(create, token)},
		},
		names.Keeper: {
			{storageNode, "name: own", these(cores), these(token)},
			{storageNode, "name: other", nil, these(cores)},
		},
		names.NodePlugin: {
			{eventFrom("own", "Pod"), "name: own", these(create), nil},
			{eventFrom("other", "Pod"), "name: other", nil, these(create)},
			{eventFrom("own", "Deployment"), "name: no-pod", nil, these(create)},
		},
		names.Provisioner: {
			{volumeOf("pool.stowage.dev"), "name: ours", these(create, label, remove), nil},
			{volumeOf("kadalu"), "name: kadalus", nil, these(create, label, remove)},
			{volume("hostPath: {path: /nowhere}"), "name: host", nil, these(create, rebind, remove)},
			{claim, "name: any", these(`{"metadata":{"finalizers":["stowage.dev/provisioning"]}}`), these(bind)},
		},
		names.Operator: {
			{"apiVersion: v1, kind: Node", "name: node", these(`{"metadata":{"labels":{"stowage.dev/a":"b"}}}`), these(label, `{"spec":{"unschedulable":true}}`)},
			{cephCluster, "name: ceph", these(`{"spec":{"storage":{"useAllNodes":true}}}`), these(`{"spec":{"cephVersion":{"image":"mine"}}}`, `{"spec":{"cephVersion":null}}`)},
			{cephUser(bootstrap), "name: stowage-bootstrap", these(apply, remove), these(`{"spec":{"caps":{"osd":"allow *"}}}`, `{"spec":{"name":"admin"}}`)},
			{cephUser(bootstrap + ", name: admin"), "name: stowage-bootstrap, namespace: default", nil, these(apply)},
			{cephUser(bootstrap), "name: stowage", these(remove), these(apply)},
			{deployment, "name: rook-ceph-osd-7", these(scale, label, remove), these(hostPID)},
			{deployment, "name: operator" + kadalus, these(scale), these(hostPID, remove)},
			{deployment, "name: operator, namespace: default", nil, these(scale, label, remove)},
			{deployment, "name: rook-ceph-mon-a" + kadalus, nil, these(scale, remove)},
			{deployment, "name: any, namespace: " + installed.Namespace, these(create, hostPID, remove), nil},
			{statefulSet, "name: server-pool-0" + kadalus, these(scale, remove), these(hostPID)},
			{statefulSet, "name: server-db-0", nil, these(scale, label, remove)},
			{statefulSet, "name: kadalu-csi-provisioner" + kadalus, nil, these(scale, remove)},
			{job, "name: prepare, labels: {app: rook-ceph-osd-prepare}", these(remove), nil},
			{job, "name: backup", nil, these(remove)},
			{configMap, "name: kadalu-info", these(label), nil},
			{configMap, "name: pool-a-adoption, namespace: " + installed.Namespace, these(create, label, remove), nil},
			{configMap, "name: other, namespace: " + installed.Namespace, nil, these(create, label, remove)},
			{volumeOf("pool.stowage.dev"), "name: ours", these(create, label, remove), these(rebind)},
			{volumeOf("kadalu"), "name: kadalus", these(create, label, remove), these(rebind)},
			{volumeOf("other"), "name: others", nil, these(create, label, remove)},
			{volume("hostPath: {path: /nowhere}"), "name: host", nil, these(create, label, remove)},
			{classOf("kadalu"), "name: kadalus", these(create, label, remove), nil},
			{classOf("other"), "name: others", nil, these(create, label, remove)},
			{claim, "name: osd, labels: {ceph.rook.io/DeviceSet: a}", these(label, remove), these(create, bind)},
			{claim, "name: any", nil, these(create, label, remove)},
		},
	}
}

func (tr trial) object(t *testing.T) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	must(t, yaml.Unmarshal([]byte("{"+tr.body+", metadata: {"+tr.metadata+"}}"), object))
	namespaced, err := server.Client.IsObjectNamespaced(object)
	if must(t, err); namespaced && object.GetNamespace() == "" {
		object.SetNamespace("away")
	}
	return object
}

// try makes a write as a dry run. An administrator first makes the object, unless the write would.
func (tr trial) try(t *testing.T, c client.Client, write string) error {
	ctx, object := t.Context(), tr.object(t)
	switch write {
	case create:
		return client.IgnoreAlreadyExists(c.Create(ctx, object, client.DryRunAll))
	case apply:
		return c.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner(kube.FieldManager), client.ForceOwnership, client.DryRunAll)
	}
	must(t, client.IgnoreAlreadyExists(server.Client.Create(ctx, object.DeepCopy())))
	switch patch := client.RawPatch(types.MergePatchType, []byte(write)); {
	case write == remove:
		return c.Delete(ctx, object, client.DryRunAll)
	case strings.HasPrefix(write, `{"status"`):
		return c.Status().Patch(ctx, object, patch, client.DryRunAll)
	default:
		return c.Patch(ctx, object, patch, client.DryRunAll)
	}
}

// refusal is of a check that was false, and not of one that could not be worked out.
var refusal = regexp.MustCompile(`ValidatingAdmissionPolicy '(.*?)' .* denied request: (an? |Stowage's)`)

func TestEachPolicyRefusesWhatRBACLetsThrough(t *testing.T) {
	must(t, client.IgnoreAlreadyExists(server.Client.Create(t.Context(), trial{body: "apiVersion: v1, kind: Namespace", metadata: "name: away"}.object(t))))
	refusers := sets.New[string]()
	for account, all := range trials() {
		config := accounts.Config(t, server, account)
		config.Impersonate.Extra = map[string][]string{"authentication.kubernetes.io/node-name": {ownNode}}
		c, err := client.New(config, client.Options{Mapper: server.Client.RESTMapper()})
		must(t, err)
		for _, tr := range all {
			what := fmt.Sprintf("%s, on %s {%s}", account, tr.object(t).GetKind(), tr.metadata)
			for _, write := range tr.allowed {
				if err := tr.try(t, c, write); err != nil {
					t.Errorf("%s: %s is refused: %v", what, write, err)
				}
			}
			for _, write := range tr.refused {
				err := tr.try(t, c, write)
				if by := refusal.FindStringSubmatch(fmt.Sprint(err)); apierrors.IsForbidden(err) && by != nil {
					refusers.Insert(by[1])
				} else {
					t.Errorf("%s: no policy refuses %s (error %v)", what, write, err)
				}
			}
		}
	}

	var policies admissionv1.ValidatingAdmissionPolicyList
	must(t, server.Client.List(t.Context(), &policies))
	inForce, onPage := sets.New[string](), sets.New[string]()
	for _, policy := range policies.Items {
		inForce.Insert(policy.Name)
	}
	for _, row := range table(t, "Admission policies") {
		onPage.Insert(quoted(row[0])...)
	}
	if !inForce.Equal(onPage) || !inForce.Equal(refusers) {
		t.Errorf("the page differs in %v, and these refused nothing: %v", inForce.SymmetricDifference(onPage), inForce.Difference(refusers))
	}
}

func TestTheCephUsersHaveTheCapsOnThePage(t *testing.T) {
	operator, namespace := accounts.Client(t, server, installed.ServiceAccounts.Operator), server.Namespace(t)
	onPage := map[string]map[string]string{}
	for _, row := range table(t, "Ceph") {
		user := quoted(row[0])[0]
		if onPage[user] == nil {
			onPage[user] = map[string]string{}
		}
		onPage[user][quoted(row[1])[0]] = strings.Join(quoted(row[2]), ", ")
	}
	for _, user := range []cephclient.User{cephclient.Stowage, cephclient.Bootstrap} {
		if fmt.Sprint(user.Caps) != fmt.Sprint(onPage[user.Name]) {
			t.Errorf("%s has the caps %v, and the page says %v", user.Name, user.Caps, onPage[user.Name])
		}
		// As after an upgrade that changed the caps, and then as at first.
		must(t, server.Client.Create(t.Context(), trial{body: cephUser("caps: {}"), metadata: "name: " + user.Name + ", namespace: " + namespace}.object(t)))
		must(t, user.Ensure(t.Context(), operator, namespace))
		must(t, user.Remove(t.Context(), operator, namespace))
		must(t, user.Ensure(t.Context(), operator, namespace))
	}
}
