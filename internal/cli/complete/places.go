package complete

import (
	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/daemon"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
	"github.com/stowage-dev/stowage/internal/gluster/heal"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/hardware"
)

var (
	formats    = fixed("plain", "wide", "json", "json-pretty", "yaml")
	types      = fixed(daemon.Types()...)
	lights     = fixed("ident", "fault")
	coreModes  = fixed(v1alpha1.CoresPacked, v1alpha1.CoresSpread)
	options    = fixed(volfile.OptionNames()...)
	hostPrefix = suffixed(hosts, ":")
)

// takeFiles are the commands whose arguments the shell completes by itself.
var takeFiles = []string{"bundle", "isolate"}

// arguments has a source for each place of a command. The last repeats if the command's synopsis has dots.
var arguments = map[string][]source{
	"ls":                     {types, services},
	"ps":                     {hosts},
	"rm":                     {services},
	"restart":                {services},
	"apply mds":              {serviceIDs(spec.TypeMDS)},
	"apply nfs":              {serviceIDs(spec.TypeNFS)},
	"apply rgw":              {serviceIDs(spec.TypeRGW)},
	"daemon add osd":         {hostAndDisk(blankDisks)},
	"daemon restart":         {daemonNames},
	"daemon rm":              {daemonNames},
	"host drain":             {hosts},
	"host label add":         {hosts, hostLabels},
	"host label rm":          {hosts, hostLabels},
	"host maintenance enter": {hosts},
	"host maintenance exit":  {hosts},
	"host ok-to-stop":        {hosts},
	"device light on":        {hostAndDisk(disks), lights},
	"device light off":       {hostAndDisk(disks), lights},
	"device locality":        {hosts, disks, fixed("auto")},
	"device ls":              {hosts},
	"device release":         {hosts, heldDisks},
	"device zap":             {hosts, disks},
	"osd replace":            {osdIDs},
	"osd rm":                 {osdIDs},
	"osd rm stop":            {osdsInRemoval},
	"pool describe":          {pools},
	"pool expand":            {pools, fixed[string]()},
	"pool heal":              {pools},
	"pool rebalance":         {pools},
	"pool remove-set":        {pools, sets},
	"pool replace-brick":     {pools, bricks},
	"pool rm":                {pools},
	"pool set":               {pools, suffixed(options, "=")},
	"volume ls":              {pools},
	"volume purge-archived":  {pools, fixed[string]()},
	"cores describe":         {hosts},
	"cores init":             {layouts},
	"cores rm":               {layouts},
}

// flagValues goes by the flag's name, since a flag means the same everywhere. A command before it narrows the choice.
var flagValues = map[string]source{
	"--context":           contexts,
	"--namespace":         namespaces,
	"--rook-namespace":    namespaces,
	"--kadalu-namespace":  namespaces,
	"--stowage-namespace": namespaces,
	"--ceph-cluster":      cephClusters,
	"--output":            formats,
	"--format":            formats,

	"--host":        hosts,
	"--hostname":    hosts,
	"--host-list":   hosts,
	"--label":       hostLabels,
	"--host-status": fixed(inventory.Offline, inventory.Cordoned, inventory.Maintenance),

	"--service-name": services,
	"--service-type": types,
	"--daemon-type":  types,
	"--daemon-id":    daemonIDs,
	"--sort-by":      fixed("name", "host", "status", "age", "restarts", "version", "image", "mem_lim"),
	"--method":       fixed("raw", "lvm"),
	"--with":         disksBesideOSD,
	"--with-db":      disksBesideOSD,

	"--type":               fixed(v1alpha1.PoolReplica1, v1alpha1.PoolReplica2, v1alpha1.PoolReplica3, v1alpha1.PoolArbiter, v1alpha1.PoolDisperse, v1alpha1.PoolExternal),
	"pool expand --type":   fixed(v1alpha1.PoolReplica3),
	"--device":             hostAndDisk(blankDisks),
	"pool import --device": hostAndDisk(disks),
	"--path":               hostPrefix,
	"--tiebreaker":         hostPrefix,
	"--storage-unit-type":  fixed("device", "path", "pvc"),
	"--pv-reclaim-policy":  fixed("delete", "archive", "retain"),
	"--option":             suffixed(options, "="),
	"--reset":              options,
	"--resolve":            fixed(heal.LatestMtime, heal.BiggerFile, heal.SourceBrick),
	"--source-brick":       bricks,

	"--exclusive-mode": coreModes,
	"--shared-mode":    coreModes,
	"--storage-mode":   coreModes,
	"--core-classes":   fixed(v1alpha1.CoreClassesSSTBF, v1alpha1.CoreClassesSSTCP, v1alpha1.CoreClassesNone, v1alpha1.CoreClassesNodeLabels),
	"isolate --pool":   fixed("exclusive", "exclusive-non-isolcpus", "shared", "infra"),

	"--image-pull-policy": fixed("Always", "IfNotPresent", "Never"),
	"--log-level":         fixed("debug", "info", "warn", "error"),
	"--allow-devices":     fixed(hardware.OptIns...),
}
