// Package cephcli runs Ceph's programs for the stand-in, as Ceph's administrator.
package cephcli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// deadline bounds a command, which would wait for ever on monitors without a quorum.
const deadline = 2 * time.Minute

// Admin reaches one cluster.
type Admin struct {
	MonHost string
	Key     string
}

// FromEnv reads what the stand-in puts into the environment of its pods.
func FromEnv() Admin {
	return Admin{MonHost: os.Getenv("ROOK_CEPH_MON_HOST"), Key: os.Getenv("ROOK_CEPH_SECRET")}
}

// Run runs `ceph` and returns its standard output.
func (a Admin) Run(ctx context.Context, args ...string) (string, error) {
	return a.Feed(ctx, "", args...)
}

// Feed is Run with a standard input.
func (a Admin) Feed(ctx context.Context, input string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	cmd := exec.CommandContext(ctx, "ceph", append([]string{"--conf=/dev/null", "--connect-timeout=15"}, args...)...)
	cmd.Env = append(os.Environ(), "CEPH_ARGS=--keyring= --mon-host="+a.MonHost+" --key="+a.Key)
	cmd.Stdin = strings.NewReader(input)
	return Output(cmd)
}

// JSON runs `ceph` and decodes its answer.
func (a Admin) JSON(ctx context.Context, answer any, args ...string) error {
	out, err := a.Run(ctx, append(args, "--format=json")...)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(out), answer)
}

// Output runs any program. An error holds its standard error.
func Output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", strings.Join(cmd.Args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), nil
}

// TreeNode is a bucket or an OSD in `ceph osd tree`.
type TreeNode struct {
	ID       int     `json:"id"`
	Name     string  `json:"name"`
	Class    string  `json:"device_class"`
	Status   string  `json:"status"`
	Reweight float64 `json:"reweight"`
	Children []int   `json:"children"`
}

// Tree returns the CRUSH tree.
func (a Admin) Tree(ctx context.Context) ([]TreeNode, error) {
	var tree struct{ Nodes []TreeNode }
	err := a.JSON(ctx, &tree, "osd", "tree")
	return tree.Nodes, err
}
