package release

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/test/clitest"
	"github.com/stowage-dev/stowage/test/tools"
)

const chart = "../chart"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func helm(t *testing.T, args ...string) (string, error) {
	t.Helper()
	program, err := tools.Path(t.Context(), "helm")
	must(t, err)
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+filepath.Join(t.TempDir(), "none"))
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// objectsIn has the objects of some manifests by kind and name, without the mark that only Helm needs.
func objectsIn(t *testing.T, manifests string) (objects map[string]unstructured.Unstructured, kept []string) {
	t.Helper()
	objects = map[string]unstructured.Unstructured{}
	for documents := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		var object unstructured.Unstructured
		if err := documents.Decode(&object.Object); errors.Is(err, io.EOF) {
			return objects, kept
		} else if must(t, err); object.Object == nil {
			continue
		}
		if marks := object.GetAnnotations(); marks[keepAnnotation] == "keep" {
			kept = append(kept, object.GetKind())
			if delete(marks, keepAnnotation); len(marks) == 0 {
				marks = nil
			}
			object.SetAnnotations(marks)
		}
		objects[object.GetKind()+"/"+object.GetNamespace()+"/"+object.GetName()] = object
	}
}

func TestTheChartGivesWhatInstallExports(t *testing.T) {
	for name, c := range map[string]struct {
		namespace, values string
		flags             []string
	}{
		"defaults": {namespace: "stowage-system"},
		"one of each list": {"stowage-system", "{imagePullSecrets: [a], allowDevices: [loop], image: {tag: v2}}",
			[]string{"--image-pull-secrets=a", "--allow-devices=loop", "--image=stowage:v2"}},
		"values that YAML could misread": {"123", `
image: {repository: "[::1]:5000/x", tag: "v1@sha256:0123", pullPolicy: Never}
imagePullSecrets: ["no", "1.0", "no"]
serviceAccounts: {operator: "true", agent: "null", task: "7", provisioner: p, nodePlugin: "n", keeper: k}
kubeletDir: '/a: "b" #{{ c }}<&>\'
logLevel: debug
allowDevices: [` + strings.Join(hardware.OptIns, ",") + `, fc]`, []string{
			"--image=[::1]:5000/x:v1@sha256:0123", "--image-pull-policy=Never", "--image-pull-secrets=no,1.0",
			"--operator-service-account=true", "--agent-service-account=null", "--task-service-account=7",
			"--provisioner-service-account=p", "--node-plugin-service-account=n", "--keeper-service-account=k",
			`--kubelet-dir=/a: "b" #{{ c }}<&>\`, "--log-level=debug", "--allow-devices=" + strings.Join(hardware.OptIns, ","),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			values := filepath.Join(t.TempDir(), "values.yaml")
			must(t, os.WriteFile(values, []byte(c.values), 0o600))
			rendered, err := helm(t, "template", "stowage", chart, "--no-hooks", "--namespace", c.namespace, "--values", values)
			if err != nil {
				t.Fatal(rendered)
			}
			got, kept := objectsIn(t, rendered)
			want, _ := objectsIn(t, export(t, append(c.flags, "--stowage-namespace", c.namespace)...))
			if difference := cmp.Diff(want, got); difference != "" || len(want) == 0 {
				t.Errorf("run `make generate`; the chart differs (-export +chart):\n%s", difference)
			}
			for _, object := range want {
				if kind := object.GetKind(); (kind == "Namespace" || kind == "CustomResourceDefinition") != slices.Contains(kept, kind) {
					t.Errorf("`helm uninstall` keeps %v, which is wrong of %s", kept, kind)
				}
			}
		})
	}
}

func TestTheChartRefusesBadValues(t *testing.T) {
	for value, want := range map[string]string{
		"logLevel=loud":                      "logLevel",
		"loglevel=info":                      "loglevel",
		"kubeletDir=kubelet":                 "kubeletDir",
		"kubeletDir=/$(HOME)":                "kubeletDir",
		"allowDevices={floppy}":              "allowDevices",
		"serviceAccounts.agent=x' || true":   "agent",
		"serviceAccounts.agent=stowage-task": "same account",
	} {
		if out, err := helm(t, "template", chart, "--set", value); err == nil || !strings.Contains(out, want) {
			t.Errorf("%s gave %v: %.300s", value, err, out)
		}
	}
}

func TestHelmFindsNoFaultInTheChart(t *testing.T) {
	if out, err := helm(t, "lint", "--strict", chart); err != nil {
		t.Error(out)
	}
}

func export(t *testing.T, flags ...string) string {
	return clitest.CLI{}.OK(t, append([]string{"install", "--export"}, flags...)...).Stdout
}
