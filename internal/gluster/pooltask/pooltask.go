// Package pooltask is the role that works on a pool's files for an operation or a command:
// as a Job that mounts the pool, or for a moment in a brick's pod.
package pooltask

import (
	"encoding/json"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/heal"
	"github.com/stowage-dev/stowage/internal/gluster/spread"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/settings"
)

// Role is the first argument.
const Role = "pool-task"

// What the pod of a Move has.
const (
	// RunDir has its mounts.
	RunDir = "/run/stowage-mover"
	// ReportFile holds a spread.Report, which follows the work. The pod stays when that is done.
	ReportFile = RunDir + "/report.json"
	// PasswordFile has the pool's password.
	PasswordFile = volfile.SecretDir + "/password"
)

// Request has exactly one member. A brick outlives upgrades, so the fields keep their meaning.
type Request struct {
	Move *Move `json:"move,omitempty"`

	// CensusFrom asks a brick for a stretch of its census, from this shard on.
	CensusFrom *int `json:"censusFrom,omitempty"`
	// Backlog asks it what its set has to heal.
	Backlog bool `json:"backlog,omitempty"`
	// Copies asks what it has of these files.
	Copies []heal.File `json:"copies,omitempty"`
	// Keep has it overwrite the other copies of a file in split brain.
	Keep *heal.File `json:"keep,omitempty"`
}

// Move is the work of a Job.
type Move struct {
	Task spread.Task `json:"task"`
	// Volume has no password.
	Volume volfile.Volume `json:"volume"`
}

// Answer is what a brick prints.
type Answer struct {
	Census  spread.Census `json:"census,omitzero"`
	Backlog heal.Backlog  `json:"backlog,omitzero"`
	// Refusal is why Gluster did not do a Keep.
	Refusal string `json:"refusal,omitempty"`
	// Copies has an entry for each file, which is nil if the brick lacks it.
	Copies []*v1alpha1.FileCopy `json:"copies,omitempty"`
}

// Command is the program and the arguments that carry the request out.
func (r Request) Command() ([]string, error) {
	text, err := json.Marshal(r)
	// In a pod's command the kubelet would expand $(NAME).
	return []string{settings.Binary, Role, strings.ReplaceAll(string(text), "$", `\u0024`)}, err
}
