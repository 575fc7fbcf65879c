// Package soak hurts the lab by a seeded schedule while checksumming writers use Ceph
// and two pools, and checks that nothing is lost and that Stowage keeps its promises.
package soak
