package drivegroup

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/drivegroup"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
	"github.com/stowage-dev/stowage/internal/cli/apply"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
)

// NewAdd returns `daemon add`.
func NewAdd(env *cmdenv.Env) *cobra.Command {
	var (
		run    apply.Run
		method string
	)
	cmd := &cobra.Command{
		Use:   "osd HOST:DEVICES",
		Short: "Make OSDs of the disks named, once",
		Long: `Make OSDs of the disks named, once.

The disks must be available. They go into a drive group of their own, which
becomes unmanaged as soon as its OSDs run.`,
		Example: `  stowage daemon add osd n1:/dev/sdb,/dev/disk/by-path/pci-0000:3b:00.0-sas-phy4-lun-0 --wait
  stowage daemon add osd n1:data_devices=/dev/sdb,/dev/sdc,db_devices=/dev/nvme0n1,encrypted=true`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			service, err := parseDevices(args[0])
			if err != nil {
				return cmdenv.Usagef("%w", err)
			}
			if method != "" {
				service.OSD.Method = method
			}
			step, err := new(Reader).onceStep(cmd.Context(), env, service)
			if err != nil {
				return err
			}
			return run.Do(cmd.Context(), env, step)
		},
	}
	cmd.Flags().StringVar(&method, "method", "", methodUsage)
	run.Change.AddFlags(cmd.Flags())
	run.Format.AddFlags(cmd.Flags())
	return cmdenv.Group("add", "Add a daemon", cmd)
}

// parseDevices reads HOST:a,b or HOST:data_devices=a,b,field=value. Only the first colon ends the host.
func parseDevices(argument string) (spec.Service, error) {
	host, list, _ := strings.Cut(argument, ":")
	if host == "" || list == "" {
		return spec.Service{}, fmt.Errorf("%q must read HOST:DEVICES, such as n1:/dev/sdb,/dev/sdc", argument)
	}
	fields, paths, key := map[string]any{}, map[string][]string{}, "data_devices"
	for item := range strings.SplitSeq(list, ",") {
		name, value, isField := strings.Cut(item, "=")
		if isField = isField && !strings.Contains(name, "/"); isField {
			key, item = name, value
		}
		switch {
		case strings.HasSuffix(key, "_devices"):
			paths[key] = append(paths[key], item)
			fields[key] = map[string][]string{"paths": paths[key]}
		case !isField || fields[key] != nil:
			return spec.Service{}, fmt.Errorf("%s takes one value", key)
		default:
			fields[key] = literal(item)
		}
	}
	data, err := json.Marshal(map[string]any{"service_type": spec.TypeOSD, "placement": map[string][]string{"hosts": {host}}, "spec": fields})
	if err != nil {
		return spec.Service{}, err
	}
	service, err := spec.Parse(data)
	if err == nil && (service.Unmanaged || service.ID != "") {
		err = errors.New("service_id and unmanaged belong in a file for `stowage apply`")
	}
	return service, err
}

func literal(text string) any {
	if number, err := strconv.ParseInt(text, 10, 64); err == nil {
		return number
	}
	if truth, err := strconv.ParseBool(text); err == nil {
		return truth
	}
	return text
}

// onceStep names the disks by identity, and the group after them, so that the same command finds it again.
func (r *Reader) onceStep(ctx context.Context, env *cmdenv.Env, service spec.Service) (*step, error) {
	s, err := r.site(ctx, env, "")
	if err != nil {
		return nil, err
	}
	name := service.Placement.Hosts[0].Hostname
	at := slices.IndexFunc(s.world.Hosts, func(h drivegroup.Host) bool { return h.Name == name })
	if at < 0 {
		return nil, inventory.UnknownHost(name)
	}
	node := s.world.Hosts[at].Node
	if node == nil {
		return nil, fmt.Errorf("the agent has not reported the disks of %s; check it with `stowage status`", name)
	}
	pinPaths(service.OSD.DataDevices, node)
	pinPaths(service.OSD.DBDevices, node)
	exported, err := json.Marshal(service)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(exported)
	service.ID = fmt.Sprintf("%.200s-%x", name, sum[:3])
	added, err := r.specStep(ctx, env, service)
	if err != nil {
		return nil, err
	}
	group := added.request.Group
	group.Spec.Once = true
	if earlier := drivegroup.Find(s.world.Groups, s.world.Namespace, service.ID); earlier != nil && earlier.Spec.Unmanaged {
		group.Spec.Unmanaged = holdsAll(node, earlier.Name, service.OSD.DataDevices)
	}
	return added, nil
}

// pinPaths leaves a path that names no disk, or one without an identity, for the planner to refuse.
func pinPaths(selector *spec.Selector, node *v1alpha1.StorageNode) {
	if selector == nil {
		return
	}
	for i, path := range selector.Paths {
		for _, disk := range node.Status.Disks {
			switch {
			case !disk.Named(path.Path) || disk.ID == "":
			case disk.StablePath() != disk.Path():
				selector.Paths[i].Path = disk.StablePath()
			default:
				selector.Paths[i].Path = disk.ID
			}
		}
	}
}

// holdsAll tells whether a group still has OSDs on all the disks named.
func holdsAll(node *v1alpha1.StorageNode, group string, selector *spec.Selector) bool {
	return !slices.ContainsFunc(selector.Paths, func(path spec.DevicePath) bool {
		return !slices.ContainsFunc(node.Status.Disks, func(disk v1alpha1.Disk) bool {
			held, _ := node.Claim(disk.ID)
			return disk.Named(path.Path) && len(disk.OSDs) > 0 && held.Kind == v1alpha1.ClaimDriveGroup && held.Name == group
		})
	})
}
