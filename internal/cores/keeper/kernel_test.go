package keeper

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/containerd/nri/pkg/api"
)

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

func TestOnlyASandboxsOwnCgroupIsWritten(t *testing.T) {
	for _, hierarchy := range []string{unifiedCgroups, legacyCpusets} {
		for cgroup, want := range map[string]string{
			"/kubepods/pod1/abc":                     "2-3",
			"kubepods-pod1.slice:cri-containerd:abc": "2-3",
			"/kubepods/pod1":                         "0-15",
			"":                                       "0-15",
		} {
			k := kernel{t.TempDir()}
			file := k.onHost(hierarchy, cgroupDir(cgroup), "cpuset.cpus")
			if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte("0-15"), 0o644)); err != nil {
				t.Fatal(err)
			}
			s := newSandboxes(k)
			s.synchronize([]*api.PodSandbox{
				{Id: "abc", Linux: &api.LinuxPodSandbox{CgroupsPath: cgroup}},
				{Id: "ended", Linux: &api.LinuxPodSandbox{CgroupsPath: "/kubepods/ended"}},
			})
			problems := s.confineAll("2-3")
			if got, err := os.ReadFile(file); string(got) != want || len(problems) > 0 {
				t.Errorf("%s has %q (%v), want %s; the problems are %v", file, got, err, want, problems)
			}
		}
	}
}
