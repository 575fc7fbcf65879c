package rookstandin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/test/rookstandin/provision"
)

// prepare runs a node's prepare Job in place of the last one, and returns the OSDs that it found.
func (c *cluster) prepare(ctx context.Context, host string, selection provision.Selection) ([]provision.OSD, error) {
	job, err := c.prepareJob(provision.Order{Namespace: c.namespace(), Node: host, FSID: c.fsid, Selection: selection, ReuseIDs: c.release == V121})
	if err != nil {
		return nil, err
	}
	mailbox := provision.Mailbox{Client: c, Namespace: c.namespace(), Node: host}
	var status provision.Status
	// An operator that was restarted may find a Job at work, which must not be cut short.
	if err := poll(ctx, "the last prepare Job on "+host, func(ctx context.Context) (done bool, err error) {
		status, err = mailbox.Get(ctx)
		return status.Stage != provision.Orchestrating, err
	}); err != nil {
		return nil, errors.Join(err, mailbox.Clear(ctx))
	}
	if err := c.replaceJob(ctx, job, mailbox); err != nil {
		return nil, err
	}
	if err := poll(ctx, "the prepare Job on "+host, func(ctx context.Context) (done bool, err error) {
		status, err = mailbox.Get(ctx)
		return status.Stage == provision.Completed || status.Stage == provision.Failed, err
	}); err != nil {
		return nil, err
	}
	if err := mailbox.Clear(ctx); err != nil {
		return nil, err
	}
	if status.Stage == provision.Failed {
		return nil, fmt.Errorf("failed to provision OSD(s) on node %s. %+v", host, status)
	}
	return status.OSDs, nil
}

func (c *cluster) replaceJob(ctx context.Context, job *batchv1.Job, mailbox provision.Mailbox) error {
	if err := client.IgnoreNotFound(c.Delete(ctx, job, client.PropagationPolicy(metav1.DeletePropagationBackground))); err != nil {
		return err
	}
	if err := mailbox.Put(ctx, provision.Status{Stage: provision.Starting}); err != nil {
		return err
	}
	return c.Create(ctx, job)
}

func (c *cluster) prepareJob(order provision.Order) (*batchv1.Job, error) {
	text, err := json.Marshal(order)
	if err != nil {
		return nil, err
	}
	devices, err := dataDevices(order.Selection)
	if err != nil {
		return nil, err
	}
	pod := corev1.PodSpec{
		NodeSelector:       map[string]string{corev1.LabelHostname: order.Node},
		Tolerations:        c.tolerations("osd"),
		RestartPolicy:      corev1.RestartPolicyOnFailure,
		ServiceAccountName: ServiceAccount,
		Containers: []corev1.Container{{
			Name: "provision", Image: Image, Command: []string{program, "provision", string(text)}, SecurityContext: privileged,
			Env: []corev1.EnvVar{
				{Name: "ROOK_NODE_NAME", Value: order.Node},
				{Name: "ROOK_DATA_DEVICES", Value: devices},
				{Name: "CEPH_VOLUME_ALLOW_LOOP_DEVICES", Value: "true"},
				{Name: "CEPH_VOLUME_SKIP_RESTORECON", Value: "1"},
				{Name: "DM_DISABLE_UDEV", Value: "1"},
				monHostEnv, adminKeyEnv,
			},
		}},
	}
	mount(&pod, "devices", "/dev", hostDir("/dev"))
	mount(&pod, "udev", "/run/udev", hostDir("/run/udev"))
	labels := map[string]string{"app": "rook-ceph-osd-prepare", "rook_cluster": c.namespace()}
	return &batchv1.Job{
		ObjectMeta: c.meta("rook-ceph-osd-prepare-"+order.Node, c.versioned(labels)),
		Spec:       batchv1.JobSpec{Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: pod}},
	}, nil
}

// dataDevices lists the named devices as Rook does, for those who read the Job.
func dataDevices(selection provision.Selection) (string, error) {
	type entry struct {
		ID string `json:"id"`
	}
	var entries []entry
	for _, device := range selection.Devices {
		entries = append(entries, entry{cmp.Or(device.FullPath, device.Name)})
	}
	if entries == nil {
		return "", nil
	}
	text, err := json.Marshal(entries)
	return string(text), err
}
