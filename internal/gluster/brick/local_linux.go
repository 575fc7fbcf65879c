package brick

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

// glfshealPattern matches Debian's folder for any architecture.
const glfshealPattern = "/usr/lib/*/glusterfs/glfsheal"

// Local is a brick as another process in its pod sees it.
type Local struct {
	Config
	secretDir string
}

// OpenLocal reads the Secret of the brick in whose pod we run, and checks that its storage is there.
func OpenLocal(secretDir string) (Local, error) {
	config, err := loadConfig(secretDir)
	if err != nil {
		return Local{}, err
	}
	id, err := uuidAttribute(config.Root(), volumeIDAttribute)
	if err == nil && id != config.Stamp.VolumeID {
		err = fmt.Errorf("%s is not the storage of %s", config.Root(), Name(config.Stamp.Index))
	}
	return Local{config, secretDir}, err
}

// Glfsheal returns Gluster's heal program, aimed at the brick's set.
func (l Local) Glfsheal(ctx context.Context, args ...string) (*exec.Cmd, error) {
	return glfsheal(ctx, l.Stamp.Pool, l.secretDir, args...)
}

func glfsheal(ctx context.Context, pool, secretDir string, args ...string) (*exec.Cmd, error) {
	programs, _ := filepath.Glob(glfshealPattern) // the pattern is valid
	if len(programs) == 0 {
		return nil, fmt.Errorf("the image has no %s", glfshealPattern)
	}
	args = slices.Concat([]string{pool}, args, []string{"--nolog", "volfile-path", filepath.Join(secretDir, healInfoKey)})
	return exec.CommandContext(ctx, programs[0], args...), nil
}

// Address is HOST:EXPORT, by which Glfsheal knows the brick.
func (l Local) Address() (string, error) {
	graph, err := os.ReadFile(filepath.Join(l.secretDir, healInfoKey))
	if err != nil {
		return "", err
	}
	own := regexp.MustCompile(`(?s)volume ` + regexp.QuoteMeta(volfile.ClientName(l.Stamp.Pool, l.Stamp.Index)) + `\n.*?remote-host (\S+)`)
	host := own.FindSubmatch(graph)
	if host == nil {
		return "", fmt.Errorf("%s does not name this brick", healInfoKey)
	}
	return string(host[1]) + ":" + volfile.Export(l.Stamp.Pool, l.Stamp.Index), nil
}
