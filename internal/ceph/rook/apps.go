package rook

// The values of the label "app" on what Rook makes for OSDs.
const (
	OSDApp     = "rook-ceph-osd"
	PrepareApp = "rook-ceph-osd-prepare"
)

// The variables by which an OSD's pod names its OSD, and a prepare Job's its devices.
const (
	OSDUUIDVariable = "ROOK_OSD_UUID"
	DevicesVariable = "ROOK_DATA_DEVICES"
)
