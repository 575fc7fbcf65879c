//go:build guest && linux

package guest

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/internal/nodetask"
)

const cephConfig = `[global]
fsid = ` + ourCluster + `
mon_host = [v2:127.0.0.1:3300]
mon_data_avail_crit = 0
log_to_stderr = false
osd_mclock_skip_benchmark = true
`

const createMonitor = `
mkdir -p /run/ceph /var/lib/ceph/bootstrap-osd "$2"
bootstrap=/var/lib/ceph/bootstrap-osd/ceph.keyring admin=/etc/ceph/ceph.client.admin.keyring
ceph-authtool -C /tmp/mon.keyring -g -n mon. --cap mon 'allow *'
ceph-authtool -C $admin -g -n client.admin --cap mon 'allow *'
ceph-authtool -C $bootstrap -g -n client.bootstrap-osd --cap mon 'allow profile bootstrap-osd'
ceph-authtool -C /tmp/stowage.keyring -g -n client.stowage-bootstrap --cap mon 'allow profile bootstrap-osd'
cat $admin $bootstrap /tmp/stowage.keyring >>/tmp/mon.keyring
monmaptool --create --fsid "$1" --addv a '[v2:127.0.0.1:3300]' /tmp/monmap
ceph-mon --mkfs -i a --monmap /tmp/monmap --keyring /tmp/mon.keyring
ceph-mon -i a >/dev/null 2>&1
echo '[v2:127.0.0.1:3300]' >"$2/$3"
ceph-authtool /tmp/stowage.keyring -n client.stowage-bootstrap -p >"$2/$4"
`

var monitorRuns bool

// startMonitor starts the guest's one Ceph cluster, and mounts its Secret as a Job would.
func startMonitor(t *testing.T) {
	t.Helper()
	if monitorRuns {
		return
	}
	raiseLoopback(t)
	must(t, os.WriteFile("/etc/ceph/ceph.conf", []byte(cephConfig), 0o644))
	sh(t, createMonitor, ourCluster, nodetask.SecretDir, nodetask.SecretMonitors, nodetask.SecretBootstrapKey)
	monitorRuns = true
}

func raiseLoopback(t *testing.T) {
	t.Helper()
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	must(t, err)
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	must(t, err)
	request.SetUint16(unix.IFF_UP)
	must(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}

// destroy sends what the manager would, as the guest has none.
func destroy(t *testing.T, osd nodetask.OSD) {
	t.Helper()
	sh(t, `ceph osd destroy-actual "$1" --yes-i-really-mean-it`, fmt.Sprint(osd.ID))
}

type osdEntry struct {
	ID   int32  `json:"osd"`
	UUID string `json:"uuid"`
	Up   int    `json:"up"`
}

func entryOf(t *testing.T, id int32) (entry osdEntry) {
	t.Helper()
	must(t, json.Unmarshal([]byte(sh(t, `ceph osd info "$1" --format json`, fmt.Sprint(id))), &entry))
	return entry
}

// runOSD starts an activated OSD, and waits until the monitor counts it as up.
func runOSD(t *testing.T, id int32, uuid string) {
	t.Helper()
	var output strings.Builder
	daemon := exec.CommandContext(t.Context(), "ceph-osd", "--foreground", "--id", fmt.Sprint(id), "--setuser", "ceph", "--setgroup", "ceph")
	daemon.Stderr = &output
	must(t, daemon.Start())
	ended := make(chan error, 1)
	go func() { ended <- daemon.Wait() }()
	for entryOf(t, id) != (osdEntry{ID: id, UUID: uuid, Up: 1}) {
		select {
		case err := <-ended:
			t.Fatalf("osd.%d ended: %v\n%s", id, err, &output)
		case <-time.After(5 * time.Second):
		}
	}
}
