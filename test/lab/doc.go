// Package lab runs a Kubernetes cluster of three nodes with loop disks on one
// Linux machine, without Docker. See docs/lab.md.
//
// Every part of the lab is a runc container, called a machine here: one for the
// control plane, and one for each node. The lab has no process, mount or
// network link on the host, and outlives the program that started it.
package lab
