//go:build e2e && linux

package lab

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/test/expect"
	"github.com/stowage-dev/stowage/test/tools"
)

var must = expect.NoError

// A turn is one test's time in the shared lab, with a namespace of its own.
type turn struct {
	*Lab
	t         *testing.T
	namespace string
}

func newTurn(t *testing.T) turn {
	t.Helper()
	release, err := Reserve(t.Context())
	must(t, err)
	t.Cleanup(release)
	l, err := Up(t.Context())
	must(t, err)
	s := inLab(t, l)
	t.Cleanup(func() {
		must(t, l.up(context.Background()))
		client, err := l.client()
		must(t, err)
		must(t, client.CoreV1().Namespaces().Delete(context.Background(), s.namespace, metav1.DeleteOptions{}))
	})
	return s
}

func inLab(t *testing.T, l *Lab) turn {
	t.Helper()
	ceph, err := CephImage(t.Context())
	must(t, err)
	must(t, l.Load(t.Context(), ceph))
	client, err := l.client()
	must(t, err)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "lab-test-"}}
	namespace, err = client.CoreV1().Namespaces().Create(t.Context(), namespace, metav1.CreateOptions{})
	must(t, err)
	return turn{Lab: l, t: t, namespace: namespace.Name}
}

func (s turn) kubectl(args ...string) (string, error) {
	path, err := tools.Path(s.t.Context(), "kubectl")
	must(s.t, err)
	var stderr bytes.Buffer
	cmd := exec.CommandContext(s.t.Context(), path, append([]string{"--kubeconfig", s.Kubeconfig(), "--namespace", s.namespace}, args...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %q: %w: %s", args, err, &stderr)
	}
	return strings.TrimSpace(string(out)), err
}

// shell runs a script in the pod on a node.
func (s turn) shell(node, script string) (string, error) {
	return s.kubectl("exec", node, "--", "bash", "-ec", script)
}

// eventually returns the output of the first run of the script that passes.
func (s turn) eventually(node, script string) (out string) {
	s.t.Helper()
	must(s.t, waitFor(s.t.Context(), script, func(context.Context) (err error) {
		out, err = s.shell(node, script)
		return err
	}))
	return out
}

// startPod starts a privileged pod, named after its node, that sees the node's /dev and serves HTTP on port 80.
func (s turn) startPod(node string) {
	s.t.Helper()
	client, err := s.client()
	must(s.t, err)
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: node, Labels: map[string]string{"node": node}},
		Spec: corev1.PodSpec{
			NodeName:                      node,
			TerminationGracePeriodSeconds: new(int64(1)),
			Volumes:                       []corev1.Volume{{Name: "dev", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/dev"}}}},
			Containers: []corev1.Container{{
				Name: "main", Image: CephImageName, Command: []string{"python3", "-u", "-m", "http.server", "80"},
				SecurityContext: &corev1.SecurityContext{Privileged: new(true)},
				VolumeMounts:    []corev1.VolumeMount{{Name: "dev", MountPath: "/dev"}},
			}},
		},
	}
	must(s.t, waitFor(s.t.Context(), "the pod to be admitted", func(ctx context.Context) error {
		_, err := client.CoreV1().Pods(s.namespace).Create(ctx, pod, metav1.CreateOptions{})
		return err
	}))
	// A container can be entered before the kubelet has reported it, and has no logs or endpoints until then.
	_, err = s.kubectl("wait", "--for=condition=Ready", "--timeout="+patience.String(), "pod/"+node)
	must(s.t, err)
	s.eventually(node, "curl -sf localhost")
}

// startService lets the pod on n1 reach the pod on n2 by the name n2.
func (s turn) startService() {
	s.t.Helper()
	s.startPod("n1")
	s.startPod("n2")
	_, err := s.kubectl("expose", "pod", "n2", "--port=80")
	must(s.t, err)
	s.eventually("n1", callService)
}

const callService = "curl -sf --max-time 3 n2"

func TestPodsHaveLogsAndTokensThatNameTheirNode(t *testing.T) {
	s := newTurn(t)
	s.startPod("n3")
	must(t, waitFor(t.Context(), "the pod's log", func(context.Context) error {
		if logs, err := s.kubectl("logs", "n3"); !strings.Contains(logs, "Serving HTTP") {
			return errors.Join(fmt.Errorf("it is %q", logs), err)
		}
		return nil
	}))
	claims, err := base64.RawURLEncoding.DecodeString(s.eventually("n3", "cut -d. -f2 /var/run/secrets/kubernetes.io/serviceaccount/token"))
	if !bytes.Contains(claims, []byte(`"node":{"name":"n3"`)) {
		t.Errorf("claims = %s, %v", claims, err)
	}
}

func TestCephImageIsLikeUpstreams(t *testing.T) {
	s := newTurn(t)
	s.startPod("n1")
	for script, want := range map[string]string{
		"ceph --version":                       "18.2.7",
		"id ceph":                              "uid=167(ceph) gid=167(ceph)",
		"dmsetup version":                      "Library version",
		"ceph-volume --help":                   "raw",
		"ganesha.nfsd -v":                      "NFS-Ganesha",
		`python3 -c "import bcrypt; print(1)"`: "1",
		`ls "$(ceph-conf -c /dev/null --name osd.0 --show-config-value osd_class_dir)"`: "libcls_rgw.so",
	} {
		if out, err := s.shell("n1", script); err != nil || !strings.Contains(out, want) {
			t.Errorf("%s printed %q, %v; want %q", script, out, err, want)
		}
	}
}

func TestCutLink(t *testing.T) {
	s := newTurn(t)
	s.startService()
	must(t, s.CutLink(t.Context(), "n2"))
	if _, err := s.shell("n1", callService); err == nil {
		t.Error("a pod answered across a cut link")
	}
	must(t, s.RestoreLink(t.Context(), "n2"))
	s.eventually("n1", callService)
}

func TestKillNode(t *testing.T) {
	s := newTurn(t)
	s.startService()
	const listDisks = "find /dev -type b | sort"
	disks := s.eventually("n2", listDisks)
	_, err := s.Exec(t.Context(), "n2", "touch", "/var/lib/"+s.namespace, "/srv/"+s.namespace)
	must(t, err)

	must(t, s.KillNode(t.Context(), "n2"))
	must(t, s.KillNode(t.Context(), "n2"))
	if _, err := s.shell("n1", callService); err == nil {
		t.Error("a pod answered from a killed node")
	}

	must(t, s.StartNode(t.Context(), "n2"))
	s.eventually("n1", callService)
	if got := s.eventually("n2", listDisks); got != disks {
		t.Errorf("the node came back with disks %q, and had %q", got, disks)
	}
	_, err = s.Exec(t.Context(), "n2", "rm", "/var/lib/"+s.namespace, "/srv/"+s.namespace)
	must(t, err)
}

func TestAddAndPullDisk(t *testing.T) {
	s := newTurn(t)
	s.startPod("n3")
	checkDevices := func() {
		t.Helper()
		disks, err := s.Disks("n3")
		must(t, err)
		var want []string
		for _, disk := range disks {
			if !disk.Pulled {
				want = append(want, disk.Path)
			}
		}
		if got := s.eventually("n3", "find /dev -type b | sort"); got != strings.Join(want, "\n") {
			t.Errorf("the pod sees %q, want %q", got, want)
		}
	}
	disk, err := s.AddDisk(t.Context(), "n3", 1<<30)
	must(t, err)
	t.Cleanup(func() { must(t, s.PullDisk(context.Background(), "n3", disk.Path)) })
	checkDevices()
	s.eventually("n3", "echo kept | dd conv=fsync of="+disk.Path)
	holder := s.eventually("n3", "exec 3<>"+disk.Path+"; sleep 600 >/dev/null 2>&1 & echo $!")
	write := "dd if=/dev/zero bs=4096 seek=1 count=1 oflag=direct of=/proc/" + holder + "/fd/3"
	s.eventually("n3", write)

	must(t, s.PullDisk(t.Context(), "n3", disk.Path))
	checkDevices()
	if _, err := s.shell("n3", write); err == nil {
		t.Error("wrote to a pulled disk")
	}

	must(t, s.ReinsertDisk(t.Context(), "n3", disk.Path))
	checkDevices()
	if got := s.eventually("n3", "head -c4 "+disk.Path); got != "kept" {
		t.Errorf("the disk came back with %q", got)
	}
	if err := s.PullDisk(t.Context(), "n1", disk.Path); err == nil {
		t.Error("pulled a disk from a node that does not have it")
	}
}

func TestLoadReplacesAnImage(t *testing.T) {
	s := newTurn(t)
	const name = "localhost/lab-test:1"
	var digests []string
	for _, program := range []string{"pause", "forward"} {
		img, err := CephImageWith(t.Context(), name, module+"/test/lab/cmd/"+program)
		must(t, err)
		must(t, s.Load(t.Context(), img))
		out, err := s.kubectl("run", program, "--image", name, "--restart=Never", "--", "ls", "/usr/local/bin")
		must(t, err)
		must(t, waitFor(t.Context(), "the pod's output", func(context.Context) error {
			if out, err = s.kubectl("logs", program); out == "" {
				return errors.Join(errors.New("nothing yet"), err)
			}
			return nil
		}))
		if out != program {
			t.Errorf("the image holds %q, want %q", out, program)
		}
		sum, err := img.Digest()
		must(t, err)
		digests = append(digests, sum.String())
	}
	if images, err := s.Exec(t.Context(), "n1", ctr("images", "list")...); err != nil || strings.Contains(images, digests[0]) {
		t.Errorf("the replaced image %s still takes space: %v\n%s", digests[0], err, images)
	}
}
