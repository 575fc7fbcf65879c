package keeper

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
)

// callKubelet connects anew each time, so that no back-off outlasts a restart of the kubelet.
func callKubelet(ctx context.Context, socket string, call func(context.Context, *grpc.ClientConn) error) error {
	conn, err := grpc.NewClient("unix://"+socket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return call(ctx, conn)
}

// askKubelet reads who has been given which cores. dir is the kubelet's folder, and cmk chooses the resources' names.
// A pod from an earlier layout may have a core under the other name, which the kubelet would give out again.
func askKubelet(ctx context.Context, dir string, cmk bool) (allocations, error) {
	found := allocations{asked: time.Now(), containers: map[v1alpha1.ContainerName][]grant{}}
	var list *podresources.ListPodResourcesResponse
	socket := filepath.Join(dir, "pod-resources", "kubelet.sock")
	err := callKubelet(ctx, socket, func(ctx context.Context, conn *grpc.ClientConn) (err error) {
		list, err = podresources.NewPodResourcesListerClient(conn).List(ctx, &podresources.ListPodResourcesRequest{})
		return err
	})
	if status.Code(err) == codes.Unimplemented {
		return found, errors.New("the kubelet does not offer version 1 of the pod resources API, which core pools need; upgrade Kubernetes on this node")
	} else if err != nil {
		return found, fmt.Errorf("the kubelet does not answer at %s (%s); check that it runs, and that `stowage install --kubelet-dir` names its folder", socket, status.Code(err))
	}
	for _, pod := range list.GetPodResources() {
		for _, c := range pod.GetContainers() {
			found.containers[v1alpha1.ContainerName{Namespace: pod.GetNamespace(), Pod: pod.GetName(), Container: c.GetName()}] = grantsIn(c, cmk)
		}
	}
	return found, nil
}

func grantsIn(c *podresources.ContainerResources, cmk bool) (grants []grant) {
	for _, pool := range exclusivePools {
		var ids []string
		for _, device := range c.GetDevices() {
			if device.GetResourceName() == pool.Resource(cmk) {
				ids = append(ids, device.GetDeviceIds()...)
			}
		}
		if cpus := hardware.CPUsIn(strings.Join(ids, ",")); !cpus.IsEmpty() {
			grants = append(grants, grant{pool, cpus})
		}
	}
	return grants
}

// checkCPUManager refuses a kubelet that sets cpusets itself, and would undo ours every ten seconds.
func checkCPUManager(dir string) error {
	path := filepath.Join(dir, "cpu_manager_state")
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var state struct {
		PolicyName string `json:"policyName"`
	}
	if err == nil {
		err = json.Unmarshal(text, &state)
	}
	if err != nil {
		return fmt.Errorf("cannot tell the kubelet's CPU manager policy from %s: %w", path, err)
	}
	if state.PolicyName != "none" {
		return fmt.Errorf("the kubelet's CPU manager has the policy %q and sets cpusets itself, so Stowage sets none. "+
			"Drain the node, set cpuManagerPolicy: none, delete %s, and restart the kubelet", state.PolicyName, path)
	}
	return nil
}
