// Package corenode plays a node for a core keeper, for what the lab's two CPUs cannot show.
// The runtime's side of NRI is containerd's own library. The kubelet and the cgroups are made up.
package corenode
