package keeper

import "testing"

func TestCgroupDir(t *testing.T) {
	for cgroup, want := range map[string]string{
		"/kubepods/burstable/pod1/abc":                       "/kubepods/burstable/pod1/abc",
		"kubepods-burstable-pod1_2.slice:cri-containerd:abc": "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod1_2.slice/cri-containerd-abc.scope",
	} {
		if got := cgroupDir(cgroup); got != want {
			t.Errorf("%s is in %s, want %s", cgroup, got, want)
		}
	}
}
