package provision

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The stages of a prepare Job.
const (
	Starting      = "starting"
	Orchestrating = "orchestrating"
	Completed     = "completed"
	Failed        = "failed"
)

// An OSD is one that a prepare Job found on its node.
type OSD struct {
	ID      int    `json:"id"`
	Cluster string `json:"cluster"`
	UUID    string `json:"uuid"`
	Class   string `json:"device-class"`
	Type    string `json:"device-type"`
	Path    string `json:"lv-path"`
	Mode    string `json:"lv-mode"`
	Store   string `json:"store"`
}

// Status is what a prepare Job tells the operator.
type Status struct {
	OSDs    []OSD  `json:"osds"`
	Stage   string `json:"status"`
	OnPVC   bool   `json:"pvc-backed-osd"`
	Message string `json:"message"`
}

// A Mailbox is the ConfigMap that holds one node's Status.
type Mailbox struct {
	Client          client.Client
	Namespace, Node string
}

func (m Mailbox) object() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace, Name: "rook-ceph-osd-" + m.Node + "-status"}}
}

// Put replaces the status.
func (m Mailbox) Put(ctx context.Context, status Status) error {
	text, err := json.Marshal(status)
	if err != nil {
		return err
	}
	return m.Client.Apply(ctx, corev1apply.ConfigMap(m.object().Name, m.Namespace).
		WithLabels(map[string]string{"app": "rook-ceph-osd", "status": "provisioning", "node": m.Node}).
		WithData(map[string]string{"status": string(text)}), client.FieldOwner("rook"), client.ForceOwnership)
}

// Get returns the status, which is empty if there is none.
func (m Mailbox) Get(ctx context.Context) (status Status, err error) {
	object := m.object()
	if err := m.Client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
		return status, client.IgnoreNotFound(err)
	}
	err = json.Unmarshal([]byte(object.Data["status"]), &status)
	return status, err
}

// Clear deletes the ConfigMap.
func (m Mailbox) Clear(ctx context.Context) error {
	return client.IgnoreNotFound(m.Client.Delete(ctx, m.object()))
}
