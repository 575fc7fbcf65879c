package rookstandin

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (c *cluster) runMgrs(ctx context.Context) error {
	existing, err := c.deployments(ctx, "mgr")
	if err != nil {
		return err
	}
	for index := range max(c.Spec.Mgr.Count, 1) {
		id := letter(index)
		if deployment := existing[id]; deployment != nil {
			err = c.restore(ctx, deployment)
		} else {
			err = c.createMgr(ctx, id)
		}
		if err != nil {
			return err
		}
		delete(existing, id)
	}
	for _, extra := range existing {
		if err := client.IgnoreNotFound(c.Delete(ctx, extra)); err != nil {
			return err
		}
	}
	return nil
}

func (c *cluster) createMgr(ctx context.Context, id string) error {
	keyring, err := c.ceph.Run(ctx, "auth", "get-or-create", "mgr."+id, "mon", "allow profile mgr", "mds", "allow *", "osd", "allow *")
	if err != nil {
		return err
	}
	d := daemon{kind: "mgr", id: id, labels: map[string]string{"instance": id, "mgr_role": "standby"}}
	if id == letter(0) {
		d.labels["mgr_role"] = "active"
	}
	if err := c.putSecret(ctx, d.name()+"-keyring", map[string][]byte{"keyring": []byte(keyring)}); err != nil {
		return err
	}
	run := c.cephContainer("mgr", id, "--foreground", "--keyring="+keyringDir+"/keyring", "--public-addr=$(ROOK_POD_IP)")
	run.Ports = []corev1.ContainerPort{{Name: "mgr", ContainerPort: 6800}}
	d.pod.Containers = []corev1.Container{run}
	mountConfig(&d.pod, d.name()+"-keyring")
	mount(&d.pod, "ceph-daemon-data", "/var/lib/ceph/mgr/ceph-"+id, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	return c.Create(ctx, c.deployment(d))
}
