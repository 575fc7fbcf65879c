package doctor

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/install"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/settings"
)

// Drift is an object of the installation that is gone, or that grants less than it should.
type Drift struct {
	Object  string
	Missing bool
}

func drift(ctx context.Context, c client.Reader, s settings.Settings) (seen Seen[Drift]) {
	objects, err := install.Objects(s)
	if err != nil {
		return Seen[Drift]{Err: err}
	}
	for _, want := range objects {
		have := &unstructured.Unstructured{}
		have.SetGroupVersionKind(want.GroupVersionKind())
		name := strings.ToLower(want.GetKind()) + "/" + want.GetName()
		switch err := c.Get(ctx, client.ObjectKeyFromObject(want), have); {
		case apierrors.IsNotFound(err), meta.IsNoMatchError(err):
			seen.Items = append(seen.Items, Drift{name, true})
		case err != nil:
			seen.Err = cmp.Or(seen.Err, err)
		case lacks(have, want, "rules"), lacks(have, want, "subjects"):
			seen.Items = append(seen.Items, Drift{name, false})
		}
	}
	return seen
}

func lacks(have, want *unstructured.Unstructured, field string) bool {
	had, _ := have.Object[field].([]any)
	wanted, _ := want.Object[field].([]any)
	return slices.ContainsFunc(wanted, func(w any) bool {
		return !slices.ContainsFunc(had, func(h any) bool { return equality.Semantic.DeepEqual(h, w) })
	})
}

func checkInstallation(s *State, r *Result) {
	if r.blind(s.SettingsErr) {
		return
	}
	r.blind(s.Home.Err, s.Drift.Err, s.Deployments.Err, s.DaemonSets.Err, s.Pods.Err)
	for _, home := range s.Home.Items {
		if level := home.Labels[install.EnforceLabel]; level != "" && level != "privileged" {
			r.found(Failure, "PodSecurity", "namespace "+home.Name, "it enforces the %s pod security level, and Stowage's agents are privileged", level).
				fix("Allow privileged pods there, or install with another --stowage-namespace:", "kubectl", "label", "namespace", home.Name, "--overwrite", install.EnforceLabel+"=privileged")
		}
	}
	if s.Settings == nil {
		checkAbsence(s, r)
		return
	}
	checkDrift(s, r)
	for i := range s.Deployments.Items {
		d := &s.Deployments.Items[i]
		if *d.Spec.Replicas == 0 {
			r.found(Failure, "ScaledDown", d.Name, "it is scaled to no pods").
				fix("Start it again:", "kubectl", "-n", d.Namespace, "scale", "deployment", d.Name, "--replicas=1")
		} else if d.Status.ReadyReplicas == 0 {
			s.workloadDown(r, Failure, d.Name, d.Spec.Selector, "it has no ready pod")
		}
	}
	for i := range s.DaemonSets.Items {
		if d := &s.DaemonSets.Items[i]; d.Labels[settings.ComponentLabel] != "agent" && d.Status.NumberReady < d.Status.DesiredNumberScheduled {
			s.workloadDown(r, Warning, d.Name, d.Spec.Selector, "some of its pods are not ready")
		}
	}
}

func checkAbsence(s *State, r *Result) {
	if len(s.Pools.Items)+len(s.Layouts.Items) > 0 {
		r.found(Failure, "NotInstalled", "Stowage", "it is not installed, so nothing looks after the pools and core layouts that exist").fix("Install it again:", "stowage", "install")
		return
	}
	r.found(Note, "NotInstalled", "Stowage", "it is not installed; disks, drive groups, OSDs, pools and cores need it").
		fix("Install it, with --image for an image of your own:", "stowage", "install")
}

func checkDrift(s *State, r *Result) {
	// Another release has other objects, and the check of versions speaks of that.
	if releases := s.agentReleases(); len(releases) > 0 && releases[s.CLI] == nil {
		r.Detail = "its objects were not compared, since they are another release's"
		return
	}
	for _, d := range s.Drift.Items {
		finding := r.found(Warning, "RightsChanged", d.Object, "it lacks a rule or subject that this release installs")
		if d.Missing {
			finding = r.found(Failure, "ObjectMissing", d.Object, "it is part of the installation, and is gone")
		}
		finding.fix("Apply the chart or manifests again, or:", "stowage", "install")
	}
}

func (s *State) workloadDown(r *Result, severity Severity, name string, selector *metav1.LabelSelector, message string) {
	matching, _ := metav1.LabelSelectorAsSelector(selector) // the server has validated it
	if s.starting(matching) {
		r.found(Note, "WorkloadStarting", name, "its pods are starting").fix("Run this again in a minute.")
		return
	}
	for i := range s.Pods.Items {
		if pod := &s.Pods.Items[i]; strings.HasPrefix(pod.Name, name+"-") && install.Blocker(pod) != "" {
			message += "; " + pod.Name + ": " + install.Blocker(pod)
			break
		}
	}
	r.found(severity, "WorkloadDown", name, "%s", message).
		fix("Remove what holds its pods up:", "kubectl", "-n", s.Settings.Namespace, "describe", "pods", "--selector", matching.String())
}

// starting tells whether a workload has pods that are not ready, and each of them is new and has met no trouble.
func (s *State) starting(workload labels.Selector) (starting bool) {
	for i := range s.Pods.Items {
		pod := &s.Pods.Items[i]
		if !workload.Matches(labels.Set(pod.Labels)) || pod.DeletionTimestamp != nil || kube.PodReady(pod) {
			continue
		}
		ended := slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(c corev1.ContainerStatus) bool {
			return c.RestartCount > 0 || c.State.Terminated != nil && c.State.Terminated.ExitCode != 0
		})
		if ended || pod.Status.Phase == corev1.PodFailed || install.Blocker(pod) != "" || s.Now.Sub(pod.CreationTimestamp.Time) > firstLookPatience {
			return false
		}
		starting = true
	}
	return starting
}

// podsOf leaves out the pods that are on their way out.
func (s *State) podsOf(component string) (pods []*corev1.Pod) {
	for i := range s.Pods.Items {
		if pod := &s.Pods.Items[i]; pod.Labels[settings.ComponentLabel] == component && pod.DeletionTimestamp == nil {
			pods = append(pods, pod)
		}
	}
	return pods
}
