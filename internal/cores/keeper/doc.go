// Package keeper is the role that holds a node to its CoreLayout. As a device plugin it lets
// the kubelet count and hand out exclusive cores, and as an NRI plugin it sets the cpuset of
// every container. It writes that of each sandbox itself.
// The ledger makes every decision, and does no I/O.
//
// Who holds which core is never stored. The kubelet keeps it, and repeats it in each holder's annotations.
package keeper

// Component labels the keeper's pods.
const Component = "core-keeper"

// PluginDir is where a kubelet looks for device plugins, whatever its own folder is.
const PluginDir = "/var/lib/kubelet/device-plugins"

// The keeper's files are in a folder of PluginDir, where a starting kubelet removes only plain files
// and sockets. A folder of their own would be a volume, which a pod cannot take with it when it goes.
const (
	storeDir = "stowage-cores"
	poolsDir = "pools"
	binDir   = "bin"
)
