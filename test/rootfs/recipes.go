package rootfs

// Node is the operating system of the lab's machines.
var Node = Recipe{
	Name: "node",
	Packages: []string{
		"containerd", "runc", "containernetworking-plugins", "iptables", "nftables", "iproute2", "conntrack",
		"tini", "udev", "mount", "procps", "etcd-server",
	},
}

// Ceph holds Ceph 18.2 with every daemon that Rook starts, and the LVM and
// dm-crypt programs that ceph-volume drives.
var Ceph = Recipe{
	Name: "ceph",
	Packages: []string{
		"ceph-mon", "ceph-mgr", "ceph-osd", "ceph-volume", "ceph-mds", "radosgw", "rbd-mirror",
		"nfs-ganesha", "nfs-ganesha-ceph", "nfs-ganesha-rados-grace", "dbus-daemon", "dbus-system-bus-common",
		"lvm2", "cryptsetup-bin", "udev", "kmod", "mount", "gdisk", "procps", "curl", "python3-packaging",
	},
	Options: []string{
		// Rook expects the user and group of upstream's images, and Debian keeps those it finds.
		`--essential-hook=echo ceph:x:167:167::/var/lib/ceph:/usr/sbin/nologin >>"$1/etc/passwd"`,
		`--essential-hook=echo ceph:x:167: >>"$1/etc/group"`,
	},
}

// Stowage is the root of the product's image: GlusterFS without glusterd, the
// programs that format, grow and mount bricks and volumes, and smartctl.
var Stowage = Recipe{
	Name:     "stowage",
	Packages: []string{"glusterfs-client", "xfsprogs", "e2fsprogs", "mount", "attr", "smartmontools"},
	// mmdebstrap copies these from the building machine, and this root is published.
	Options: []string{`--extract-hook=cd "$1"/etc && rm -f hostname resolv.conf && touch hostname resolv.conf`},
}

// Glusterd is someone else's Gluster server, for tests of External pools.
var Glusterd = Recipe{
	Name:     "glusterd",
	Packages: []string{"glusterfs-server", "attr", "mount", "procps"},
}
