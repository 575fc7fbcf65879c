package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/kube"
)

// commandTimeout ends the ceph program inside the pod. A command must not outlive
// its caller's checks: a destroy that waited for a manager could land on another OSD.
const commandTimeout = 30 * time.Second

// exitTimedOut is the exit code of timeout(1) after it had to kill.
const exitTimedOut = 137

// ErrNotReady says that the way to Ceph is still being set up.
var ErrNotReady = errors.New("cannot ask Ceph yet")

// Connect returns a client that runs commands as the user Stowage, in the pod that the operator keeps.
func Connect(ctx context.Context, config *rest.Config, c kubeclient.Reader, stowageNamespace, clusterNamespace string) (*Client, error) {
	return Stowage.Connect(ctx, config, c, stowageNamespace, clusterNamespace)
}

// Connect returns a client that runs commands as this user. It is for one short
// piece of work: the pod, the key and the monitors are read anew at each Connect.
func (u User) Connect(ctx context.Context, config *rest.Config, c kubeclient.Reader, stowageNamespace, clusterNamespace string) (*Client, error) {
	monitors, err := Monitors(ctx, c, clusterNamespace)
	if err != nil {
		return nil, err
	}
	key, err := u.Key(ctx, c, clusterNamespace)
	if err != nil {
		return nil, err
	}
	pod, err := readyPod(ctx, c, stowageNamespace, clusterNamespace)
	if err != nil {
		return nil, err
	}
	return New(&podRunner{config: config, pod: pod, user: u.Name, key: key, monitors: monitors}), nil
}

func readyPod(ctx context.Context, c kubeclient.Reader, namespace, clusterNamespace string) (kubeclient.ObjectKey, error) {
	var pods corev1.PodList
	if err := c.List(ctx, &pods, kubeclient.InNamespace(namespace), kubeclient.MatchingLabels(podLabels(clusterNamespace))); err != nil {
		return kubeclient.ObjectKey{}, err
	}
	for _, pod := range pods.Items {
		if kube.PodReady(&pod) && pod.DeletionTimestamp == nil {
			return kubeclient.ObjectKeyFromObject(&pod), nil
		}
	}
	return kubeclient.ObjectKey{}, fmt.Errorf("%w: Deployment %s has no ready pod; see `kubectl -n %s get pods`", ErrNotReady, deploymentName(clusterNamespace), namespace)
}

// podRunner sends the key on standard input, so that the pod holds no secret and no argument shows one.
type podRunner struct {
	config              *rest.Config
	pod                 kubeclient.ObjectKey
	user, key, monitors string
}

func (r *podRunner) Run(ctx context.Context, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout+10*time.Second)
	defer cancel()
	command := append([]string{
		"timeout", "--signal=KILL", fmt.Sprint(commandTimeout.Seconds()),
		"ceph", "--conf=/dev/null", "--keyring=/dev/null", "--keyfile=-", "--id=" + r.user, "--mon-host=" + r.monitors, "--connect-timeout=15",
	}, args...)
	var stdout, stderr bytes.Buffer
	err := kube.Exec(ctx, r.config, r.pod, component, command, remotecommand.StreamOptions{Stdin: strings.NewReader(r.key), Stdout: &stdout, Stderr: &stderr})
	exit, exited := errors.AsType[exec.CodeExitError](err)
	switch {
	case exited && exit.Code == exitTimedOut:
		return nil, fmt.Errorf("ceph %s: no answer within %s; check that the monitors and a manager run", strings.Join(args, " "), commandTimeout)
	case exited:
		return nil, &Error{Args: args, Code: exit.Code, Stderr: stderr.String()}
	case err != nil:
		return nil, fmt.Errorf("run ceph in pod %s: %w", r.pod, err)
	}
	return stdout.Bytes(), nil
}
