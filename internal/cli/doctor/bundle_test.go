package doctor_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/internal/bundle"
	"github.com/stowage-dev/stowage/test/bundletest"
)

// canary is in every planted secret that is known by its name. The others are known by their shape.
const (
	canary       = "canary"
	cephKey      = "AQCanaryAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=="
	poolPassword = "CANARY234567CANARY234567AB"
)

const plantedLog = "an ordinary line\n" +
	"    option password " + poolPassword + "\n" +
	`audit: cmd={"prefix":"osd new","dmcrypt_key":"canary1"}` + "\n" +
	"Running command: ceph-authtool --add-key " + cephKey + "\n" +
	"-----BEGIN PRIVATE KEY-----\ncanary2\n-----END PRIVATE KEY-----\n" +
	"the last line\n"

// kubelet serves logs for a Node of its own.
func (w world) kubelet(name string) *corev1.Node {
	server := httptest.NewTLSServer(http.HandlerFunc(func(response http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/chatty") {
			_, _ = io.WriteString(response, "first\n"+strings.Repeat(" ", 4<<20-20)+cephKey+"\n")
			return
		}
		fmt.Fprintf(response, "%s\n%s", r.URL.RawQuery, plantedLog)
	}))
	w.Cleanup(server.Close)
	n := node(name)
	delete(n.Labels, corev1.LabelOSStable)
	n.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}}
	n.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(server.Listener.Addr().(*net.TCPAddr).Port)
	return n
}

func (w world) plantSecrets() {
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	osd := readyPod(rookHome, "rook-ceph-osd-0-a", "kubelet", nil)
	osd.Annotations = map[string]string{"kubectl.kubernetes.io/last-applied-configuration": "canary3", "kapp.k14s.io/original": "canary4"}
	osd.Spec.Containers = append(osd.Spec.Containers, corev1.Container{
		Name: "chatty", Image: "image:1",
		Command: []string{"sh", "-c", "export VAULT_TOKEN=canary5"},
		Args:    []string{"--rgw-ldap-secret", "canary6", "--id", "seven"},
		Env:     []corev1.EnvVar{{Name: "HARMLESS", Value: "canary7"}},
		LivenessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{
			Exec: &corev1.ExecAction{Command: []string{"curl", "https://admin:canary8@rgw/"}},
		}},
	})
	osd.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "chatty", State: running}, {
		Name: "main", State: running, RestartCount: 1,
		LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Message: "bad key " + cephKey}},
	}}
	lost := readyPod(rookHome, "rook-ceph-mon-a-a", "n1", nil)
	lost.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", State: running}}
	tenant := readyPod(rookHome, "shop", "kubelet", nil)
	tenant.Spec.Containers[0].Args = []string{"canary9"}
	deployment := daemonDeployment("rgw-a", "v1.18.11")
	deployment.Spec.Template.Spec.InitContainers = []corev1.Container{{Name: "init", Image: "image:1", Env: []corev1.EnvVar{{Name: "X", Value: "canary10"}}}}
	kubelet := w.kubelet("kubelet")
	kubelet.Annotations = map[string]string{"vendor.example/bmc": "canary11"}
	w.create(kubelet, osd, lost, tenant, deployment,
		&corev1.Secret{ObjectMeta: named(rookHome, "rook-ceph-mon"), StringData: map[string]string{"plain": "canary12"}},
		&corev1.ConfigMap{ObjectMeta: named(rookHome, "rook-vault"), Data: map[string]string{"plain": "canary13"}},
		&corev1.ConfigMap{ObjectMeta: named(rookHome, "rook-config-override"), Data: map[string]string{"config": "[global]\nrgw keystone admin password = a canary14\nosd_max_backfills = 8\n"}},
		&corev1.Event{ObjectMeta: named(rookHome, "event"), InvolvedObject: corev1.ObjectReference{Namespace: rookHome}, Message: "mount failed: secret=canary15 \u0090", LastTimestamp: metav1.Now()},
	)
	w.patch(cluster(), `spec: {cephConfig: {global: {rgw_crypt_default_encryption_key: canary16}}, security: {kms: {connectionDetails: {VAULT_TOKEN: canary17}}}}`)
	// That reaches doctor's findings too.
	w.patch(cluster(), `status: {phase: Failure, message: "cannot import `+cephKey+`"}`)
}

func (w world) unpack(packed []byte) (files map[string]string, index bundle.Index) {
	w.Helper()
	files = bundletest.Unpack(w, packed)
	w.must(json.Unmarshal([]byte(files[bundle.IndexFile]), &index))
	return files, index
}

func bundleKeepsNoSecret(w world) {
	w.plantSecrets()
	defer w.patch(cluster(), `status: {phase: Ready}`)
	path := filepath.Join(w.TempDir(), "support.tar.gz")
	result := w.watched().OK(w, "bundle", "--log-lines=50", path)
	w.contains(result.Stdout+result.Stderr, path, "left out namespaces/rook-ceph/logs/rook-ceph-mon-a-a/main.log", "chatty.log: its last lines are over 4 MiB")
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		w.Errorf("the file is %v: %v", info, err)
	}
	packed, err := os.ReadFile(path)
	w.must(err)
	files, index := w.unpack(packed)
	for name, content := range files {
		for line := range strings.Lines(content) {
			if strings.Contains(strings.ToLower(line), canary) {
				w.Errorf("%s has %.200s", name, line)
			}
		}
	}
	const rooks = "namespaces/rook-ceph/"
	for name, phrases := range map[string][]string{
		"doctor.json":                                      {"ClusterNotReady", "cannot import (hidden)"},
		"cluster/Node.yaml":                                {"containerd://1.7.24"},
		"cluster/StorageNode.yaml":                         {"SPIN4000"},
		"namespaces/stowage-system/DaemonSet.yaml":         {"stowage-agent", "NODE_NAME"},
		"namespaces/stowage-system/ConfigMap.yaml":         {"/var/lib/kubelet"},
		rooks + "CephCluster.yaml":                         {fsid, "VAULT_TOKEN"},
		rooks + "ConfigMap.yaml":                           {"osd_max_backfills = 8"},
		rooks + "Event.yaml":                               {"mount failed"},
		rooks + "Pod.yaml":                                 {"HARMLESS", "seven"},
		rooks + "logs/rook-ceph-osd-0-a/main.log":          {"tailLines=50", "an ordinary line", "the last line"},
		rooks + "logs/rook-ceph-osd-0-a/main.previous.log": {"previous=true"},
		rooks + "logs/rook-ceph-osd-0-a/chatty.log":        {"first"},
	} {
		w.contains(files[name], phrases...)
	}
	if len(index.LeftOut) != 2 || index.Versions.Kubernetes == "" {
		w.Errorf("the index is %+v", index)
	}

	files, index = w.unpack([]byte(w.user("supporter", reads([]string{""}, "nodes")).OK(w, "bundle", "-").Stdout))
	if got := slices.Sorted(maps.Keys(files)); !slices.Equal(got, []string{"cluster/Node.yaml", "doctor.json", "index.json"}) {
		w.Errorf("a user who sees only Nodes gets %q", got)
	}
	w.contains(fmt.Sprint(index.LeftOut), "cluster/StoragePool.yaml", "forbidden")

	files, index = w.unpack([]byte(w.admin.OK(w, "bundle", "--log-pods=3", "-").Stdout))
	w.contains(fmt.Sprint(index.LeftOut), "the logs of 2 of the 5 pods")
	w.contains(files[rooks+"logs/rook-ceph-osd-0-a/main.log"], "the last line")
}
