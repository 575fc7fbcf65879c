//go:build linux

package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strconv"
)

// Toolbox returns a command that runs one of Ceph's programs, such as `rados`, as Ceph's administrator.
func (r *Rig) Toolbox(ctx context.Context, args ...string) *exec.Cmd {
	return r.Kubectl(ctx, append([]string{"exec", "--stdin", "-n", Namespace, "toolbox", "--"}, args...)...)
}

// RenewToolbox replaces the toolbox, which knows only the monitors that there were at its start.
func (r *Rig) RenewToolbox(ctx context.Context) error {
	if _, err := Output(r.Kubectl(ctx, "delete", "pod", "-n", Namespace, "toolbox", "--ignore-not-found")); err != nil {
		return err
	}
	if err := r.create(ctx, files, "files/toolbox.yaml"); err != nil {
		return err
	}
	return Wait(ctx, "the toolbox", func(ctx context.Context) error { return r.Toolbox(ctx, "true").Run() })
}

// Ceph runs `ceph` as the administrator.
func (r *Rig) Ceph(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	return Output(r.Toolbox(ctx, append([]string{"ceph", "--connect-timeout=20"}, args...)...))
}

// CephJSON runs `ceph` and decodes its answer.
func (r *Rig) CephJSON(ctx context.Context, answer any, args ...string) error {
	out, err := r.Ceph(ctx, append(args, "--format=json")...)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(out), answer)
}

// An OSD is an entry of Ceph's OSD map.
type OSD struct {
	ID   int    `json:"osd"`
	UUID string `json:"uuid"`
	// Up and In are 1 or 0.
	Up    int      `json:"up"`
	In    int      `json:"in"`
	State []string `json:"state"`
}

// OSDs returns Ceph's OSD map, by rising id.
func (r *Rig) OSDs(ctx context.Context) ([]OSD, error) {
	var dump struct{ OSDs []OSD }
	err := r.CephJSON(ctx, &dump, "osd", "dump")
	return dump.OSDs, err
}

// CreatePool makes a pool of 8 PGs with that many replicas across hosts, and waits until it is clean.
func (r *Rig) CreatePool(ctx context.Context, name string, replicas int) error {
	if _, err := r.Ceph(ctx, "osd", "pool", "create", name, "8", "--size", strconv.Itoa(replicas)); err != nil {
		return err
	}
	if _, err := r.Ceph(ctx, "osd", "pool", "application", "enable", name, "rados"); err != nil {
		return err
	}
	return r.AwaitClean(ctx)
}

// AwaitClean waits until every PG of every pool is active and clean.
func (r *Rig) AwaitClean(ctx context.Context) error {
	return Wait(ctx, "clean PGs", func(ctx context.Context) error {
		var status struct {
			OSDMap struct {
				Remapped int `json:"num_remapped_pgs"`
			}
			PGMap struct {
				States []struct {
					Name  string `json:"state_name"`
					Count int
				} `json:"pgs_by_state"`
			}
		}
		if err := r.CephJSON(ctx, &status, "status"); err != nil {
			return err
		}
		if states := status.PGMap.States; len(states) != 1 || states[0].Name != "active+clean" || status.OSDMap.Remapped > 0 {
			return fmt.Errorf("they are %v, and %d are remapped", states, status.OSDMap.Remapped)
		}
		return nil
	})
}
