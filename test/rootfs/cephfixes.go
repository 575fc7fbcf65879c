package rootfs

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/stowage-dev/stowage/deploy/image"
)

const (
	libraries  = "/usr/lib/x86_64-linux-gnu"
	pluginsDir = "/usr/local/lib/ceph-plugins"
	// CephLibraryEnv must be set for Ceph's daemons. Debian's built-in osd_class_dir is a
	// relative path, with which RGW and locks fail; this mends it without a configuration file.
	CephLibraryEnv = "CEPH_LIB=" + pluginsDir
)

// dmsetup answers the one question that Rook asks before it prepares any disk, raw ones too.
const dmsetup = `#!/bin/sh
if [ "$*" = version ] && ! grep -qs device-mapper /proc/misc; then
  /usr/sbin/dmsetup version 2>/dev/null
  exit 0
fi
exec /usr/sbin/dmsetup "$@"
`

// CephFixes returns the layer that makes the Ceph root behave like upstream's image.
func CephFixes(ctx context.Context) (image.Layer, error) {
	root, err := Ceph.Dir(ctx)
	if err != nil {
		return image.Layer{}, err
	}
	files := []image.File{
		// The real bcrypt cannot run in a sub-interpreter, and then no manager module loads.
		{Path: "/usr/lib/python3/dist-packages/bcrypt/__init__.py"},
		{Path: "/usr/local/sbin/dmsetup", Mode: 0o755, Data: []byte(dmsetup)},
		{Path: "/run/ceph/", Mode: 0o777},
		{Path: "/run/ganesha/"},
		{Path: pluginsDir + "/"},
	}
	// CEPH_LIB names one folder for classes, erasure codes and all other plugins.
	for _, pattern := range []string{"rados-classes/*", "ceph/*", "ceph/erasure-code/*"} {
		plugins, err := filepath.Glob(filepath.Join(root, libraries, pattern))
		if err != nil {
			return image.Layer{}, err
		}
		for _, plugin := range plugins {
			files = append(files, image.File{Path: pluginsDir + "/" + filepath.Base(plugin), Link: strings.TrimPrefix(plugin, root)})
		}
	}
	return image.NewLayer(files...)
}
