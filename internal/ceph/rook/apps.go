package rook

// The values of the label "app" on what Rook makes for OSDs.
const (
	OSDApp     = "rook-ceph-osd"
	PrepareApp = "rook-ceph-osd-prepare"
)
