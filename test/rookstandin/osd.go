package rookstandin

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/test/rookstandin/provision"
)

func (c *cluster) runOSDs(ctx context.Context) error {
	selections, err := c.selections(ctx)
	if err != nil {
		return err
	}
	existing, err := c.deployments(ctx, "osd")
	if err != nil {
		return err
	}
	for _, deployment := range existing {
		// Rook leaves alone the OSDs of a node that has left the spec.
		if _, inSpec := selections[deployment.Spec.Template.Spec.NodeSelector[corev1.LabelHostname]]; inSpec {
			if err := c.restore(ctx, deployment); err != nil {
				return err
			}
		}
	}
	var nodes sync.WaitGroup
	results := make(chan error, len(selections))
	for host, selection := range selections {
		nodes.Go(func() { results <- c.runNode(ctx, host, selection, existing) })
	}
	nodes.Wait()
	for range selections {
		err = errors.Join(err, <-results)
	}
	if err != nil {
		return fmt.Errorf("failed to start ceph osds: %w", err)
	}
	// Rook does this after every orchestration, whoever made the key and whoever is using it.
	_, err = c.ceph.Run(ctx, "auth", "del", "client.bootstrap-osd")
	return err
}

// selections returns what to take on each node that gets a prepare Job, by hostname label.
func (c *cluster) selections(ctx context.Context) (map[string]provision.Selection, error) {
	storage := c.Spec.Storage
	nodes, err := c.usableNodes(ctx, "osd")
	selections := map[string]provision.Selection{}
	for _, node := range nodes {
		if storage.UseAllNodes {
			selections[hostname(node)] = storage.Selection
			continue
		}
		for _, entry := range storage.Nodes {
			if entry.Name == node.Name || entry.Name == hostname(node) {
				selections[hostname(node)] = entry.Inherit(storage.Selection)
				break
			}
		}
	}
	return selections, err
}

// runNode starts every OSD that the node's prepare Job finds and that has no
// Deployment. Of two disks with one id, Rook starts either; this starts the first.
func (c *cluster) runNode(ctx context.Context, host string, selection provision.Selection, existing map[string]*appsv1.Deployment) error {
	osds, err := c.prepare(ctx, host, selection)
	if err != nil {
		return err
	}
	for _, osd := range osds {
		if old := existing[strconv.Itoa(osd.ID)]; old != nil {
			if !c.replaces(osd, old) {
				continue
			}
			if err := client.IgnoreNotFound(c.Delete(ctx, old, client.Preconditions{UID: &old.UID})); err != nil {
				return err
			}
		}
		if err := client.IgnoreAlreadyExists(c.Create(ctx, c.deployment(c.osdDaemon(host, osd)))); err != nil {
			return err
		}
	}
	return nil
}

func (c *cluster) osdDaemon(host string, osd provision.OSD) daemon {
	id := strconv.Itoa(osd.ID)
	env := []corev1.EnvVar{
		{Name: "ROOK_NODE_NAME", Value: host},
		{Name: "ROOK_CLUSTER_ID", Value: string(c.object.GetUID())},
		{Name: "ROOK_CLUSTER_NAME", Value: c.object.GetName()},
		{Name: "ROOK_CRUSHMAP_ROOT", Value: "default"},
		{Name: "ROOK_CRUSHMAP_HOSTNAME", Value: host},
		{Name: "ROOK_OSDS_PER_DEVICE", Value: "1"},
		{Name: "ROOK_OSD_UUID", Value: osd.UUID},
		{Name: "ROOK_OSD_ID", Value: id},
		{Name: "ROOK_BLOCK_PATH", Value: osd.Path},
		{Name: "ROOK_CV_MODE", Value: osd.Mode},
		{Name: "ROOK_OSD_DEVICE_CLASS", Value: osd.Class},
	}
	run := c.cephContainer("osd", id, "--foreground", "--crush-location=root=default host="+host, "--ms-learn-addr-from-peer=false")
	run.Env, run.SecurityContext = append(run.Env, env...), privileged
	// Like Rook's, this probe shows only that the daemon runs, not that Ceph has it up.
	run.StartupProbe = &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(6800)}},
		PeriodSeconds: 1, FailureThreshold: 600,
	}
	pod := corev1.PodSpec{
		NodeSelector: map[string]string{corev1.LabelHostname: host},
		// Process 1 ignores the signal with which an OSD ends itself, and would linger until it is killed.
		ShareProcessNamespace: new(true),
		InitContainers: []corev1.Container{{
			Name: "activate", Image: Image, Command: []string{program, "activate"},
			Env: append(env, monHostEnv, adminKeyEnv), SecurityContext: privileged,
		}},
		Containers: []corev1.Container{run},
	}
	mount(&pod, "rook-config-override", "/etc/ceph", configOverride)
	mount(&pod, "devices", "/dev", hostDir("/dev"))
	mount(&pod, "activate-osd", provision.DataDir(id), hostDir(c.Spec.DataDirHostPath, c.namespace(), c.fsid+"_"+osd.UUID))
	return daemon{kind: "osd", id: id, pod: pod, labels: map[string]string{
		"ceph-osd-id": id, "device-class": osd.Class, "encrypted": "false", "failure-domain": host, "osd-store": osd.Store,
		"portable": "false", "topology-location-host": host, "topology-location-root": "default",
	}}
}
