// Package controller is CSI's controller service over mounted pools, with the
// upkeep that they need: Gluster's quotas, and images that a lost node holds.
package controller
