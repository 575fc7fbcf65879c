package csi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/stowage-dev/stowage/internal/gluster/csi/node"
	"github.com/stowage-dev/stowage/internal/gluster/csi/provision"
	"github.com/stowage-dev/stowage/internal/gluster/csi/workload"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/internal/settings"
)

// Run is the csi role.
func Run(ctx context.Context, args []string) error {
	flags := pflag.NewFlagSet("csi", pflag.ContinueOnError)
	var (
		namespace  = flags.String("namespace", settings.Default().Namespace, "namespace that Stowage is installed in")
		kubeletDir = flags.String("kubelet-dir", settings.Default().KubeletDir, "the kubelet's folder")
		nodeName   = flags.String("node", "", "name of this Node")
		pool       = flags.String("pool", "", "name of the pool")
		layout     = flags.String("layout", "{}", "the pool's layout, as JSON")
		metaLink   = flags.String("meta-link", "", "hide the mount's .meta directory behind this link")
		name       = flags.String("volume", "", "name of the volume")
	)
	if err := flags.Parse(args); err != nil {
		return err
	}
	dirs, store := node.Dirs{Kubelet: *kubeletDir}, volume.Store{Root: provision.MountPoint(provision.RunDir, *pool)}
	switch part := strings.Join(flags.Args(), " "); part {
	case workload.Provisioner:
		return runProvisioner(ctx, *namespace)
	case workload.NodePlugin:
		return runNodePlugin(ctx, *nodeName, dirs)
	case workload.MountHolder:
		return runHolder(ctx, *pool, dirs, *metaLink)
	case ListPart:
		if err := json.Unmarshal([]byte(*layout), &store.Layout); err != nil {
			return err
		}
		return list(store)
	case AdoptPart, HandBackPart:
		return takeOver(part, store, *layout)
	case PurgePart:
		if _, err := volume.ParseID(*pool + "/" + *name); err != nil {
			return err
		}
		return store.Purge(*name)
	default:
		return fmt.Errorf("the CSI driver has no part %q", part)
	}
}

func list(store volume.Store) error {
	records, problems, err := store.List()
	if err != nil {
		return err
	}
	var listing Listing
	for _, record := range records {
		report, err := store.Report(record)
		if err != nil {
			report, problems = volume.Report{Record: record}, append(problems, err)
		}
		listing.Volumes = append(listing.Volumes, report)
	}
	for _, problem := range problems {
		listing.Problems = append(listing.Problems, problem.Error())
	}
	return json.NewEncoder(os.Stdout).Encode(listing)
}

// serveReadiness answers the kubelet's probe until ctx ends.
func serveReadiness(ctx context.Context, ready func() error) error {
	server := &http.Server{
		Addr: fmt.Sprintf(":%d", workload.HealthPort), ReadHeaderTimeout: 10 * time.Second,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if err := ready(); err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
			}
		}),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
