// Package settings holds the choices made at install, which shape every pod that Stowage makes.
package settings

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/version"
)

// Where an installation keeps its settings.
const (
	// NamespaceLabel marks the namespace that Stowage is installed in.
	NamespaceLabel = "stowage.dev/system"
	ConfigMapName  = "stowage-settings"
	ConfigMapKey   = "settings.json"
)

// Binary is where the image has the program.
const Binary = "/stowage"

// MetricsPort serves /metrics in the operator and the provisioner.
const MetricsPort = 8080

// MetricsPorts declares that port under the name by which Prometheus finds it.
func MetricsPorts() []corev1.ContainerPort {
	return []corev1.ContainerPort{{Name: "metrics", ContainerPort: MetricsPort, Protocol: corev1.ProtocolTCP}}
}

// The variables that carry settings into every container.
const (
	LogLevelVariable     = "STOWAGE_LOG_LEVEL"
	KubeletDirVariable   = "STOWAGE_KUBELET_DIR"
	AllowDevicesVariable = "STOWAGE_ALLOW_DEVICES"
)

// ErrNotInstalled says that the cluster has no Stowage.
var ErrNotInstalled = errors.New("this command needs Stowage in the cluster, and it is not installed; run `stowage install`")

// Settings are the choices made at install.
type Settings struct {
	Namespace       string            `json:"namespace"`
	Image           string            `json:"image"`
	PullPolicy      corev1.PullPolicy `json:"pullPolicy"`
	PullSecrets     []string          `json:"pullSecrets,omitempty"`
	ServiceAccounts ServiceAccounts   `json:"serviceAccounts"`
	KubeletDir      string            `json:"kubeletDir"`
	LogLevel        string            `json:"logLevel"`
	// AllowDevices lists the transports, out of hardware.OptIns, whose disks may be used.
	AllowDevices []string `json:"allowDevices,omitempty"`
	// ImageChosen is true if the user named the image. Otherwise an upgrade moves it to the CLI's version.
	ImageChosen bool `json:"imageChosen,omitempty"`
}

// ServiceAccounts names the account of each role.
type ServiceAccounts struct {
	Operator string `json:"operator"`
	Agent    string `json:"agent"`
	// Task runs node tasks and the Ceph client, and has no rights in the API.
	Task string `json:"task"`
	// Provisioner and NodePlugin are the two halves of the CSI driver.
	Provisioner string `json:"provisioner"`
	NodePlugin  string `json:"nodePlugin"`
	// Keeper holds nodes to their core layouts.
	Keeper string `json:"keeper"`
}

// Default is what `stowage install` uses when given no flags.
func Default() Settings {
	return Settings{
		Namespace:  "stowage-system",
		Image:      version.Image(),
		PullPolicy: corev1.PullIfNotPresent,
		ServiceAccounts: ServiceAccounts{
			Operator: "stowage-operator", Agent: "stowage-agent", Task: "stowage-task",
			Provisioner: "stowage-provisioner", NodePlugin: "stowage-node-plugin", Keeper: "stowage-core-keeper",
		},
		KubeletDir: "/var/lib/kubelet",
		LogLevel:   "info",
	}
}

// Shape puts the settings into a pod. Every pod that Stowage makes goes through it.
func (s Settings) Shape(pod *corev1.PodSpec, serviceAccount string) {
	pod.ServiceAccountName = serviceAccount
	if serviceAccount == s.ServiceAccounts.Task {
		pod.AutomountServiceAccountToken = new(false)
	}
	for _, name := range s.PullSecrets {
		pod.ImagePullSecrets = append(pod.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			containers[i].ImagePullPolicy = s.PullPolicy
			containers[i].Env = append(containers[i].Env,
				corev1.EnvVar{Name: LogLevelVariable, Value: s.LogLevel},
				corev1.EnvVar{Name: KubeletDirVariable, Value: s.KubeletDir},
				corev1.EnvVar{Name: AllowDevicesVariable, Value: strings.Join(s.AllowDevices, ",")},
			)
		}
	}
}

// AllowedDevices is Settings.AllowDevices, inside a pod that Shape made.
func AllowedDevices() []string {
	return strings.FieldsFunc(os.Getenv(AllowDevicesVariable), func(r rune) bool { return r == ',' })
}

// The labels that Stowage's workloads bear.
const (
	// NameLabel has the value Name.
	NameLabel      = "app.kubernetes.io/name"
	Name           = "stowage"
	ComponentLabel = "app.kubernetes.io/component"
)

// Labels mark an object as one part of Stowage.
func Labels(component string) map[string]string {
	return map[string]string{NameLabel: Name, ComponentLabel: component}
}

// Find reads the settings of the cluster's installation, wherever it is.
func Find(ctx context.Context, c client.Reader) (Settings, error) {
	var namespaces corev1.NamespaceList
	if err := c.List(ctx, &namespaces, client.HasLabels{NamespaceLabel}); err != nil {
		return Settings{}, fmt.Errorf("find Stowage's namespace: %w", err)
	}
	for _, namespace := range namespaces.Items {
		if found, err := Load(ctx, c, namespace.Name); !errors.Is(err, ErrNotInstalled) {
			return found, err
		}
	}
	return Settings{}, ErrNotInstalled
}

// Load reads the settings of the installation in a namespace.
func Load(ctx context.Context, c client.Reader, namespace string) (Settings, error) {
	var stored corev1.ConfigMap
	if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ConfigMapName}, &stored); err != nil {
		if client.IgnoreNotFound(err) == nil {
			return Settings{}, ErrNotInstalled
		}
		return Settings{}, fmt.Errorf("read Stowage's settings: %w", err)
	}
	// Starting from the defaults fills in what an older release did not store.
	found := Default()
	if err := json.Unmarshal([]byte(stored.Data[ConfigMapKey]), &found); err != nil {
		return Settings{}, fmt.Errorf("ConfigMap %s/%s is damaged (%w); delete it and run `stowage install` again", namespace, ConfigMapName, err)
	}
	return found, nil
}
