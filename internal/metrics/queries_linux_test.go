package metrics_test

import (
	"encoding/json"
	"net"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/operator"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/clitest"
	"github.com/stowage-dev/stowage/test/expect"
)

var home = settings.Default().Namespace

// A real Prometheus finds the installed operator, which runs with its own rights on a cluster that has every kind.
func TestTheQueriesHaveData(t *testing.T) {
	server := apiserver.New(t, apiserver.Options{Stowage: true})
	clitest.CLI{Kubeconfig: server.Kubeconfig}.OK(t, "install")
	populate(t, server.Client)
	volumes := httptest.NewServer(provisioner().Handler(elected()))
	defer volumes.Close()
	p := startPrometheus(t, server.Kubeconfig)
	runPod(t, server.Client, "stowage-operator", startOperator(t, server))
	runPod(t, server.Client, "stowage-provisioner", volumes.Listener.Addr())
	p.await(t, `count(stowage_leader == 1) == 2`)

	t.Run("of the alerts", func(t *testing.T) {
		for _, a := range alerts(t) {
			checkNames(t, p, a.Expr)
			if _, err := p.query(t.Context(), a.Expr); err != nil {
				t.Errorf("%s: %v", a.Alert, err)
			}
		}
		p.await(t, `ALERTS{alertname="StowageDiskFailing", host="n1", device="sda"}`)
	})
	t.Run("of the dashboard", func(t *testing.T) { checkDashboard(t, p) })
	t.Run("until their object is deleted", func(t *testing.T) {
		p.await(t, `stowage_drive_group_status`)
		must(t, server.Client.Delete(t.Context(), &v1alpha1.DriveGroup{ObjectMeta: metav1.ObjectMeta{Name: "hdd"}}))
		p.await(t, `stowage_leader{role="operator"} unless on () {drive_group="hdd", job="stowage"}`)
	})
}

func populate(t *testing.T, c client.Client) {
	must(t, c.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}}))
	for _, object := range everyKind(t) {
		wanted, made := object.(client.Object), object.DeepCopyObject().(client.Object)
		must(t, c.Create(t.Context(), made))
		wanted.SetResourceVersion(made.GetResourceVersion())
		must(t, c.Status().Update(t.Context(), wanted))
	}
}

func startOperator(t *testing.T, server *apiserver.Server) net.Addr {
	config := rest.CopyConfig(server.Config)
	config.Impersonate.UserName = "system:serviceaccount:" + home + ":" + settings.Default().ServiceAccounts.Operator
	c, err := client.New(config, client.Options{})
	must(t, err)
	expect.Eventually(t, "the operator's rights", func() error {
		_, err := settings.Load(t.Context(), c, home)
		return err
	})
	listener := listen(t, "127.0.0.1")
	var running sync.WaitGroup
	running.Go(func() {
		if err := operator.Start(t.Context(), config, home, "", operator.WithMetrics(listener)); err != nil && t.Context().Err() == nil {
			t.Error(err)
		}
	})
	t.Cleanup(running.Wait)
	return listener.Addr()
}

// runPod does the part of a kubelet for a Deployment's pod, which the PodMonitor must select.
func runPod(t *testing.T, c client.Client, name string, address net.Addr) {
	var deployment appsv1.Deployment
	expect.Eventually(t, name, func() error { return c.Get(t.Context(), client.ObjectKey{Namespace: home, Name: name}, &deployment) })
	pod := &corev1.Pod{ObjectMeta: deployment.Spec.Template.ObjectMeta, Spec: deployment.Spec.Template.Spec}
	pod.Namespace, pod.Name = home, name
	port := &pod.Spec.Containers[0].Ports[0]

	var monitor struct {
		Spec struct {
			Selector            metav1.LabelSelector
			PodMetricsEndpoints []struct{ Port string }
		}
	}
	must(t, yaml.Unmarshal([]byte(read(t, monitoring+"prometheus-operator/podmonitor.yaml")), &monitor))
	selector, err := metav1.LabelSelectorAsSelector(&monitor.Spec.Selector)
	must(t, err)
	if !selector.Matches(labels.Set(pod.Labels)) || monitor.Spec.PodMetricsEndpoints[0].Port != port.Name {
		t.Errorf("the PodMonitor misses %s", name)
	}

	port.ContainerPort = int32(address.(*net.TCPAddr).Port)
	must(t, c.Create(t.Context(), pod))
	pod.Status.Phase, pod.Status.PodIP = corev1.PodRunning, "127.0.0.1"
	must(t, c.Status().Update(t.Context(), pod))
}

var (
	selectors = regexp.MustCompile(`\b(?:stowage|process|controller_runtime)_\w+(?:\{.*?\})?`)
	// exclusions name states that the cluster need not have.
	exclusions = regexp.MustCompile(`, \w+![=~]"[^"]*"`)
)

// checkNames wants data for each selector of a query, and each label that it names on one of them.
func checkNames(t *testing.T, p prometheus, query string) {
	t.Helper()
	var series []map[string]string
	for _, selector := range selectors.FindAllString(query, -1) {
		series = append(series, p.await(t, exclusions.ReplaceAllString(selector, ""))...)
	}
	lists := slices.Concat(captures(`\b(?:by|on) \((.*?)\)`, query), captures(`(\w+)(?:=~?|![=~])"`, query))
	checkLabels(t, query, series, captures(`(\w+)`, strings.Join(lists, " ")))
}

func checkLabels(t *testing.T, query string, series []map[string]string, names []string) {
	t.Helper()
	for _, name := range names {
		if !slices.ContainsFunc(series, func(has map[string]string) bool { return has[name] != "" }) {
			t.Errorf("no series has the label %s in %s", name, query)
		}
	}
}

func checkDashboard(t *testing.T, p prometheus) {
	var dashboard struct {
		Templating struct {
			List []struct{ Name, Type, Query, AllValue string }
		}
		Panels []struct {
			Title, Type string
			Targets     []struct{ Expr, LegendFormat string }
		}
	}
	must(t, json.Unmarshal([]byte(read(t, monitoring+"dashboard.json")), &dashboard))
	values := []string{"$__rate_interval", "5m"}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			metric, label, _ := strings.Cut(captures(`^label_values\((.*)\)$`, variable.Query)[0], ", ")
			checkLabels(t, variable.Query, p.await(t, metric), []string{label})
			values = append(values, "$"+variable.Name, variable.AllValue)
		}
	}
	for _, panel := range dashboard.Panels {
		if len(panel.Targets) == 0 && panel.Type != "row" {
			t.Errorf("panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			query := strings.NewReplacer(values...).Replace(target.Expr)
			checkNames(t, p, query)
			checkLabels(t, query, p.await(t, query), captures(`\{\{(\w+)\}\}`, target.LegendFormat))
		}
	}
}
