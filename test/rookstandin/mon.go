package rookstandin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const endpointsName = "rook-ceph-mon-endpoints"

// A mon keeps its Service's address and its node for life.
type mon struct {
	id, address, host string
}

// monMap is the record of the monitors. A name is never given twice, since the old store stays on its node.
type monMap struct {
	mons []mon
	next int
}

type monPlaces struct {
	Node map[string]struct{ Hostname string } `json:"node"`
}

func (c *cluster) runMons(ctx context.Context) error {
	if err := c.createIdentity(ctx); err != nil {
		return err
	}
	known, err := c.readMons(ctx)
	if err != nil {
		return err
	}
	// Monitors join and leave one at a time, so that the rest keep their quorum.
	for want := max(c.Spec.Mon.Count, 1); ; {
		if err := c.startMons(ctx, known); err != nil {
			return err
		}
		switch {
		case len(known.mons) < want:
			err = c.addMon(ctx, &known)
		case len(known.mons) > want:
			err = c.removeMon(ctx, &known)
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (c *cluster) startMons(ctx context.Context, known monMap) error {
	if len(known.mons) == 0 {
		return nil
	}
	if err := errors.Join(c.writeMons(ctx, known), c.connect(ctx)); err != nil {
		return err
	}
	existing, err := c.deployments(ctx, "mon")
	if err != nil {
		return err
	}
	for _, m := range known.mons {
		if deployment := existing[m.id]; deployment != nil {
			err = c.restore(ctx, deployment)
		} else if err = c.Create(ctx, c.deployment(c.monDaemon(m))); err == nil {
			err = c.awaitQuorum(ctx, m.id)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *cluster) awaitQuorum(ctx context.Context, id string) error {
	return poll(ctx, "mon "+id+" to join the quorum", func(ctx context.Context) (bool, error) {
		var deployment appsv1.Deployment
		if err := c.Get(ctx, client.ObjectKey{Name: "rook-ceph-mon-" + id}, &deployment); err != nil || deployment.Status.ReadyReplicas == 0 {
			return false, err
		}
		var quorum struct {
			Names []string `json:"quorum_names"`
		}
		return c.ceph.JSON(ctx, &quorum, "quorum_status") == nil && slices.Contains(quorum.Names, id), nil
	})
}

func (c *cluster) addMon(ctx context.Context, known *monMap) error {
	nodes, err := c.usableNodes(ctx, "mon")
	if err != nil {
		return err
	}
	if len(nodes) == 0 {
		return errors.New("no node can take a monitor")
	}
	id := letter(known.next)
	service := &corev1.Service{ObjectMeta: c.meta("rook-ceph-mon-"+id, c.selector("mon", id))}
	if _, err := controllerutil.CreateOrUpdate(ctx, c, service, func() error {
		service.Spec.Selector = c.selector("mon", id)
		service.Spec.Ports = []corev1.ServicePort{{Name: "tcp-msgr1", Port: 6789}, {Name: "tcp-msgr2", Port: 3300}}
		return nil
	}); err != nil {
		return err
	}
	known.mons = append(known.mons, mon{id: id, address: service.Spec.ClusterIP, host: hostname(nodes[len(known.mons)%len(nodes)])})
	known.next++
	return nil
}

func (c *cluster) removeMon(ctx context.Context, known *monMap) error {
	last := known.mons[len(known.mons)-1]
	known.mons = known.mons[:len(known.mons)-1]
	if _, err := c.ceph.Run(ctx, "mon", "remove", last.id); err != nil {
		return err
	}
	meta := c.meta("rook-ceph-mon-"+last.id, nil)
	return errors.Join(
		c.writeMons(ctx, *known),
		client.IgnoreNotFound(c.Delete(ctx, &appsv1.Deployment{ObjectMeta: meta})),
		client.IgnoreNotFound(c.Delete(ctx, &corev1.Service{ObjectMeta: meta})),
	)
}

func (c *cluster) readMons(ctx context.Context) (monMap, error) {
	var stored corev1.ConfigMap
	if err := c.Get(ctx, client.ObjectKey{Name: endpointsName}, &stored); err != nil {
		return monMap{}, client.IgnoreNotFound(err)
	}
	var places monPlaces
	last, err := strconv.Atoi(stored.Data["maxMonId"])
	err = errors.Join(err, json.Unmarshal([]byte(stored.Data["mapping"]), &places))
	known := monMap{next: last + 1}
	for entry := range strings.SplitSeq(stored.Data["data"], ",") {
		id, address, _ := strings.Cut(strings.TrimSuffix(entry, ":6789"), "=")
		known.mons = append(known.mons, mon{id: id, address: address, host: places.Node[id].Hostname})
	}
	return known, err
}

func (c *cluster) writeMons(ctx context.Context, known monMap) error {
	var ids, endpoints, hosts []string
	places := monPlaces{Node: map[string]struct{ Hostname string }{}}
	for _, m := range known.mons {
		ids = append(ids, m.id)
		endpoints = append(endpoints, m.id+"="+m.address+":6789")
		hosts = append(hosts, fmt.Sprintf("[v2:%[1]s:3300,v1:%[1]s:6789]", m.address))
		places.Node[m.id] = struct{ Hostname string }{m.host}
	}
	mapping, err := json.Marshal(places)
	if err != nil {
		return err
	}
	stored := &corev1.ConfigMap{ObjectMeta: c.meta(endpointsName, nil)}
	if _, err := controllerutil.CreateOrUpdate(ctx, c, stored, func() error {
		stored.Data = map[string]string{"data": strings.Join(endpoints, ","), "mapping": string(mapping), "maxMonId": strconv.Itoa(known.next - 1)}
		return nil
	}); err != nil {
		return err
	}
	return c.putSecret(ctx, monHostSecret, map[string][]byte{
		"mon_host": []byte(strings.Join(hosts, ",")), "mon_initial_members": []byte(strings.Join(ids, ",")),
	})
}

func (c *cluster) monDaemon(m mon) daemon {
	dataDir := "/var/lib/ceph/mon/ceph-" + m.id
	container := func(args ...string) corev1.Container {
		made := c.cephContainer("mon", m.id, append(args,
			"--keyring="+keyringDir+"/keyring", "--public-addr="+m.address, "--mon-initial-members=$(ROOK_CEPH_MON_INITIAL_MEMBERS)",
			// The folder is root's, and this keeps the daemon from becoming a user who cannot write to it.
			"--setuser-match-path="+dataDir)...)
		made.Env = append(made.Env, fromSecret("ROOK_CEPH_MON_INITIAL_MEMBERS", monHostSecret, "mon_initial_members"))
		return made
	}
	mkfs, run := container("--mkfs"), container("--foreground", "--public-bind-addr=$(ROOK_POD_IP)")
	mkfs.Name = "init-mon-fs"
	run.Ports = []corev1.ContainerPort{{Name: "tcp-msgr2", ContainerPort: 3300}, {Name: "tcp-msgr1", ContainerPort: 6789}}
	pod := corev1.PodSpec{
		NodeSelector:   map[string]string{corev1.LabelHostname: m.host},
		InitContainers: []corev1.Container{mkfs},
		Containers:     []corev1.Container{run},
	}
	mountConfig(&pod, "rook-ceph-mons-keyring")
	mount(&pod, "ceph-daemon-data", dataDir, hostDir(c.Spec.DataDirHostPath, "mon-"+m.id, "data"))
	return daemon{kind: "mon", id: m.id, labels: map[string]string{"mon_cluster": c.namespace(), "mon_daemon": "true"}, pod: pod}
}
