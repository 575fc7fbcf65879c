package overview

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/settings"
)

// Installation is Stowage's own presence in the cluster.
type Installation struct {
	Namespace string `json:"namespace"`
	Image     string `json:"image"`
}

// AddStowage adds the installation, if there is one, and notes those of its parts that are down.
func (r *Report) AddStowage(ctx context.Context, c client.Reader) error {
	installed, err := settings.Find(ctx, c)
	if errors.Is(err, settings.ErrNotInstalled) {
		return nil
	}
	if err != nil {
		return err
	}
	r.Stowage = &Installation{Namespace: installed.Namespace, Image: installed.Image}
	var deployments appsv1.DeploymentList
	var daemonSets appsv1.DaemonSetList
	for _, list := range []client.ObjectList{&deployments, &daemonSets} {
		if err := c.List(ctx, list, client.InNamespace(installed.Namespace), client.MatchingLabels{settings.NameLabel: settings.Name}); err != nil {
			return fmt.Errorf("list Stowage's workloads: %w", err)
		}
	}
	note := func(name string, ready, wanted int32) {
		if ready < wanted {
			r.Note(name, fmt.Sprintf("%d of %d pods ready; see `kubectl -n %s get pods`", ready, wanted, installed.Namespace))
		}
	}
	for i := range deployments.Items {
		d := &deployments.Items[i]
		note(d.Name, d.Status.ReadyReplicas, max(*d.Spec.Replicas, 1))
	}
	for i := range daemonSets.Items {
		d := &daemonSets.Items[i]
		note(d.Name, d.Status.NumberReady, d.Status.DesiredNumberScheduled)
	}
	return nil
}
