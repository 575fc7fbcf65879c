package service

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	cephclient "github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/internal/ceph/daemon"
)

// DaemonLister lists a cluster's daemons. *daemon.Lister is one.
type DaemonLister interface {
	List(ctx context.Context, filter daemon.Filter) ([]daemon.Daemon, error)
}

// Await calls check until it is done or fails.
type Await func(ctx context.Context, check func(context.Context) (status string, done bool, err error)) error

// Restarter restarts daemons by deleting their pods.
type Restarter struct {
	Client    client.Writer
	Namespace string
	Daemons   DaemonLister
	// Ceph connects anew for each question, because the monitors move. It is nil to restart without asking.
	Ceph  func(context.Context) (*cephclient.Client, error)
	Await Await
	// Deleted is told of each daemon whose pod has been deleted.
	Deleted func(daemon.Daemon)
}

// Restartable says why deleting a daemon's pod would not restart it.
func Restartable(d daemon.Daemon) error {
	switch {
	case d.Pod == "":
		return fmt.Errorf("%s has no pod to restart: %s", d.Name, d.Reason)
	case d.Status == daemon.Stopped && d.Reason != "":
		return fmt.Errorf("%s is stopped (%s), and a new pod would not start it", d.Name, d.Reason)
	}
	return nil
}

// Restart takes the daemons in turn, each once the one before is back.
func (r Restarter) Restart(ctx context.Context, daemons []daemon.Daemon, awaitLast bool) error {
	for i, d := range daemons {
		var err error
		if i == 0 {
			err = r.Spare(ctx, d)
		} else {
			err = r.awaitSpare(ctx, d)
		}
		if err == nil {
			err = r.replace(ctx, d, awaitLast || i < len(daemons)-1)
		}
		if left := len(daemons) - i - 1; err != nil && left > 0 {
			return fmt.Errorf("%w; %d more were not restarted", err, left)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Spare asks Ceph whether it can do without a monitor or an OSD just now.
func (r Restarter) Spare(ctx context.Context, d daemon.Daemon) error {
	if r.Ceph == nil || d.Type != daemon.TypeMon && d.Type != daemon.TypeOSD {
		return nil
	}
	err := r.okToStop(ctx, d)
	if _, refused := errors.AsType[*cephclient.Error](err); refused {
		return fmt.Errorf("%s was not restarted, because Ceph cannot spare it: %w; try later, or accept the outage with --force", d.Name, err)
	}
	if err != nil {
		return fmt.Errorf("ask Ceph whether it can spare %s: %w; --force restarts it without asking", d.Name, err)
	}
	return nil
}

func (r Restarter) okToStop(ctx context.Context, d daemon.Daemon) error {
	ceph, err := r.Ceph(ctx)
	if err != nil {
		return err
	}
	if d.Type == daemon.TypeMon {
		return ceph.MonOKToStop(ctx, d.ID)
	}
	id, err := strconv.ParseInt(d.ID, 10, 32)
	if err != nil {
		return err
	}
	return ceph.OSDsOKToStop(ctx, int32(id))
}

// awaitSpare gives Ceph time: a pod is ready before its daemon has rejoined and caught up.
func (r Restarter) awaitSpare(ctx context.Context, d daemon.Daemon) error {
	return r.Await(ctx, func(ctx context.Context) (string, bool, error) {
		err := r.Spare(ctx, d)
		if reason, notNow := cephclient.NotNow(err); notNow {
			return fmt.Sprintf("waiting until Ceph can spare %s: %s", d.Name, reason), false, nil
		}
		return "", err == nil, err
	})
}

func (r Restarter) replace(ctx context.Context, d daemon.Daemon, await bool) error {
	before, err := r.siblings(ctx, d)
	if err != nil {
		return err
	}
	old := map[types.UID]bool{d.PodUID: true}
	for _, sibling := range before {
		old[sibling.PodUID] = true
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: d.Pod}}
	switch err := r.Client.Delete(ctx, pod, client.Preconditions{UID: &d.PodUID}); {
	case apierrors.IsNotFound(err), apierrors.IsConflict(err):
		// Something else has replaced the pod since we listed it, and its successor is among the siblings.
		old = map[types.UID]bool{d.PodUID: true}
	case err != nil:
		return fmt.Errorf("delete the pod of %s: %w", d.Name, err)
	}
	r.Deleted(d)
	if !await {
		return nil
	}
	return r.Await(ctx, func(ctx context.Context) (string, bool, error) {
		now, err := r.siblings(ctx, d)
		for _, successor := range now {
			if successor.Pod != "" && !old[successor.PodUID] {
				return stateOf(successor), successor.Status == daemon.Running, nil
			}
		}
		return "waiting for a new pod of " + d.Name, false, err
	})
}

// siblings are the daemons among which a successor will appear. That of a gateway has a new name.
func (r Restarter) siblings(ctx context.Context, d daemon.Daemon) ([]daemon.Daemon, error) {
	if d.Type == daemon.TypeRGW || d.Type == daemon.TypeRBDMirror {
		return r.Daemons.List(ctx, daemon.Filter{Service: d.Service})
	}
	return r.Daemons.List(ctx, daemon.Filter{Type: d.Type, ID: d.ID})
}

func stateOf(d daemon.Daemon) string {
	if d.Reason == "" {
		return d.Name + ": " + d.Status.String()
	}
	return d.Name + ": " + d.Status.String() + ", " + d.Reason
}
