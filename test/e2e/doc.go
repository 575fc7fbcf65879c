// Package e2e tests the real program in the lab, against real Ceph. Run it with `make e2e`; see docs/lab.md.
package e2e
