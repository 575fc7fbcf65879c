package rookstandin

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// statusInterval is a quarter of Rook's.
const statusInterval = 15 * time.Second

type condition struct {
	Type               string                 `json:"type"`
	Status             corev1.ConditionStatus `json:"status"`
	Reason             string                 `json:"reason"`
	Message            string                 `json:"message"`
	LastHeartbeatTime  string                 `json:"lastHeartbeatTime"`
	LastTransitionTime string                 `json:"lastTransitionTime"`
}

type progress struct {
	Phase              string            `json:"phase"`
	State              string            `json:"state"`
	Message            string            `json:"message"`
	Conditions         []condition       `json:"conditions"`
	Version            map[string]string `json:"version"`
	ObservedGeneration int64             `json:"observedGeneration,omitempty"`
}

type healthCheck struct {
	Severity string `json:"severity"`
	Message  string `json:"message"`
}

type capacity struct {
	Total       int64  `json:"bytesTotal,omitempty"`
	Used        int64  `json:"bytesUsed,omitempty"`
	Available   int64  `json:"bytesAvailable,omitempty"`
	LastUpdated string `json:"lastUpdated"`
}

type cephStatus struct {
	FSID   string `json:"fsid"`
	Health string `json:"health"`
	// Details has a nil entry for each check that has cleared, which removes it in a merge patch.
	Details     map[string]*healthCheck `json:"details"`
	Capacity    capacity                `json:"capacity"`
	Versions    json.RawMessage         `json:"versions,omitempty"`
	LastChecked string                  `json:"lastChecked"`
}

func now() string { return time.Now().UTC().Format(time.RFC3339) }

func (c *cluster) setProgress(ctx context.Context, going corev1.ConditionStatus, message string) error {
	return c.setPhase(ctx, progress{State: "Creating"}, condition{Type: "Progressing", Status: going, Reason: "ClusterProgressing", Message: message})
}

func (c *cluster) setReady(ctx context.Context) error {
	ready := condition{Type: "Ready", Status: corev1.ConditionTrue, Reason: "ClusterCreated", Message: "Cluster created successfully"}
	return c.setPhase(ctx, progress{State: "Created", ObservedGeneration: c.object.GetGeneration()}, ready)
}

func (c *cluster) setPhase(ctx context.Context, status progress, why condition) error {
	why.LastHeartbeatTime, why.LastTransitionTime = now(), now()
	status.Phase, status.Message, status.Conditions = why.Type, why.Message, []condition{why}
	status.Version = map[string]string{"image": c.Spec.CephVersion.Image, "version": cephVersion}
	return patchStatus(ctx, c, c.object, status)
}

func patchStatus[T any](ctx context.Context, c client.Client, object *unstructured.Unstructured, status T) error {
	patch, err := json.Marshal(map[string]T{"status": status})
	if err != nil {
		return err
	}
	return c.Status().Patch(ctx, object.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
}

// checkStatus copies Ceph's health into the CephCluster.
func (o *operator) checkStatus(ctx context.Context, c *cluster) (time.Duration, error) {
	if mgrs, err := c.deployments(ctx, "mgr"); err != nil || len(mgrs) == 0 {
		return time.Second, err
	}
	status := cephStatus{LastChecked: now(), Capacity: capacity{LastUpdated: now()}, Details: map[string]*healthCheck{}}
	before, _, _ := unstructured.NestedMap(c.object.Object, "status", "ceph", "details")
	for name := range before {
		status.Details[name] = nil
	}
	if err := c.readStatus(ctx, &status); err != nil {
		status.Health = "HEALTH_ERR"
		status.Details["error"] = &healthCheck{Severity: "Urgent", Message: "failed to get status. " + err.Error()}
	}
	return statusInterval, patchStatus(ctx, c, c.object, map[string]cephStatus{"ceph": status})
}

func (c *cluster) readStatus(ctx context.Context, status *cephStatus) error {
	if err := c.connect(ctx); err != nil {
		return err
	}
	var answer struct {
		Health struct {
			Status string
			Checks map[string]struct {
				Severity string
				Summary  struct{ Message string }
			}
		}
		PGMap struct {
			Total     int64 `json:"bytes_total"`
			Used      int64 `json:"bytes_used"`
			Available int64 `json:"bytes_avail"`
		}
	}
	err := errors.Join(c.ceph.JSON(ctx, &answer, "status"), c.ceph.JSON(ctx, &status.Versions, "versions"))
	status.FSID, status.Health = c.fsid, answer.Health.Status
	status.Capacity.Total, status.Capacity.Used, status.Capacity.Available = answer.PGMap.Total, answer.PGMap.Used, answer.PGMap.Available
	for name, check := range answer.Health.Checks {
		status.Details[name] = &healthCheck{Severity: check.Severity, Message: check.Summary.Message}
	}
	return err
}
