// Package rig puts Stowage, Rook and Ceph into the lab, and drives them as a
// user would. The demo and the end-to-end suites share it.
package rig
