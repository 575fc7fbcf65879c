package keeper

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/containerd/nri/pkg/api"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// sandboxes keeps each pod's pause container on infra: a pod that shares its process namespace can make that
// process run anything. NRI cannot adjust a sandbox, and no runtime updates one, so its cgroup is written directly.
type sandboxes struct {
	kernel kernel

	mu   sync.Mutex
	byID map[string]sandbox
}

type sandbox struct{ pod, cgroup string }

func newSandboxes(k kernel) *sandboxes { return &sandboxes{kernel: k, byID: map[string]sandbox{}} }

// note takes in only a cgroup that is named after its sandbox. Any other, such as the root, has others' processes.
func (s *sandboxes) note(pod *api.PodSandbox) {
	id, cgroup := pod.GetId(), pod.GetLinux().GetCgroupsPath()
	if id != "" && strings.Contains(path.Base(cgroup), id) {
		s.byID[id] = sandbox{pod.GetNamespace() + "/" + pod.GetName(), cgroup}
	}
}

// synchronize takes the runtime's list for the truth.
func (s *sandboxes) synchronize(pods []*api.PodSandbox) {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.byID)
	for _, pod := range pods {
		s.note(pod)
	}
}

// start confines a sandbox before a container of its pod runs.
func (s *sandboxes) start(pod *api.PodSandbox, cpus string) {
	s.mu.Lock()
	s.note(pod)
	s.mu.Unlock()
	_ = s.confine(pod.GetId(), cpus) // the next pass tries again, and reports
}

func (s *sandboxes) forget(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byID, id)
}

func (s *sandboxes) confine(id, cpus string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if box, known := s.byID[id]; known {
		if err := s.kernel.confine(box.cgroup, cpus); err != nil {
			return fmt.Errorf("%s (%w)", box.pod, err)
		}
	}
	return nil
}

// confineAll takes one sandbox at a time, so that no hook waits for all. It returns a problem if it fails for any.
func (s *sandboxes) confineAll(cpus string) []v1alpha1.CoreProblem {
	s.mu.Lock()
	ids := slices.Sorted(maps.Keys(s.byID))
	s.mu.Unlock()
	var failures []string
	for _, id := range ids {
		if err := s.confine(id, cpus); err != nil {
			failures = append(failures, err.Error())
		}
	}
	if len(failures) == 0 {
		return nil
	}
	return []v1alpha1.CoreProblem{{Reason: "SandboxNotConfined", Message: Clip(
		"the pause containers of these pods may run on exclusive cores: " + few(failures) + "; check that the keeper may write the host's cgroups",
	)}}
}
