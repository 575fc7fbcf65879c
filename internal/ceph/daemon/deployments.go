package daemon

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	asTable      = "application/json;as=Table;g=meta.k8s.io;v=v1"
	parallelGets = 8
)

// deploymentNames asks for a table without objects: even the metadata of the Deployments weighs as much as their pods.
func (l *Lister) deploymentNames(ctx context.Context, selector string) ([]string, error) {
	text, err := l.apps.RESTClient().Get().Namespace(l.cluster.GetNamespace()).Resource("deployments").
		Param("labelSelector", selector).Param("includeObject", string(metav1.IncludeNone)).
		SetHeader("Accept", asTable).DoRaw(ctx)
	var table metav1.Table
	if err == nil {
		err = json.Unmarshal(text, &table)
	}
	if err != nil {
		return nil, fmt.Errorf("list the Deployments in namespace %s: %w", l.cluster.GetNamespace(), err)
	}
	column := slices.IndexFunc(table.ColumnDefinitions, func(c metav1.TableColumnDefinition) bool { return c.Format == "name" })
	var names []string
	for _, row := range table.Rows {
		if column >= 0 && column < len(row.Cells) {
			names = append(names, fmt.Sprint(row.Cells[column]))
		}
	}
	return names, nil
}

// deployments reads some by name, and leaves out those that are gone or forbidden.
func (l *Lister) deployments(ctx context.Context, names []string) ([]*appsv1.Deployment, error) {
	found := make([]*appsv1.Deployment, len(names))
	gets, ctx := errgroup.WithContext(ctx)
	gets.SetLimit(parallelGets)
	for i, name := range names {
		gets.Go(func() error {
			deployment, err := l.apps.Deployments(l.cluster.GetNamespace()).Get(ctx, name, metav1.GetOptions{})
			if err == nil && deployment.DeletionTimestamp == nil {
				found[i] = deployment
			}
			return optional(client.IgnoreNotFound(err))
		})
	}
	if err := gets.Wait(); err != nil {
		return nil, fmt.Errorf("read the Deployments in namespace %s: %w", l.cluster.GetNamespace(), err)
	}
	return slices.DeleteFunc(found, func(d *appsv1.Deployment) bool { return d == nil }), nil
}

// podless describes the Deployments that none of the daemons belongs to.
func (l *Lister) podless(ctx context.Context, names []string, daemons []Daemon) ([]Daemon, error) {
	hasPod := map[string]bool{}
	for i := range daemons {
		hasPod[daemons[i].Deployment] = true
	}
	deployments, err := l.deployments(ctx, slices.DeleteFunc(names, func(name string) bool { return hasPod[name] }))
	var podless []Daemon
	for _, deployment := range deployments {
		podless = append(podless, fromDeployment(deployment))
	}
	return podless, err
}

// addVersions goes by image, since few pods carry a version. The CephCluster knows
// that of its current image; for any other, as in an upgrade, one Deployment is asked.
func (l *Lister) addVersions(ctx context.Context, daemons []Daemon) error {
	status, err := l.cluster.Status()
	if err != nil {
		return err
	}
	versions := map[string]string{status.Version.Image: Release(status.Version.Version)}
	var ask []string
	for i := range daemons {
		d := &daemons[i]
		if _, seen := versions[d.ImageName]; !seen && d.Version == "" && d.Deployment != "" && !d.leaving {
			versions[d.ImageName] = ""
			ask = append(ask, d.Deployment)
		}
	}
	deployments, err := l.deployments(ctx, ask)
	for _, deployment := range deployments {
		if version := deployment.Labels[versionLabel]; version != "" {
			versions[mainContainer(&deployment.Spec.Template.Spec).Image] = Release(version)
		}
	}
	for i := range daemons {
		if d := &daemons[i]; d.Version == "" {
			d.Version = versions[d.ImageName]
		}
	}
	return err
}
