package spec

// InventoryHost is an entry of `device ls`.
type InventoryHost struct {
	Name    string   `json:"name"`
	Addr    string   `json:"addr"`
	Labels  []string `json:"labels"`
	Devices []Device `json:"devices"`
}

// Device is a disk as ceph-volume's inventory describes it.
type Device struct {
	Path            string   `json:"path"`
	Available       bool     `json:"available"`
	RejectedReasons []string `json:"rejected_reasons"`
	SysAPI          SysAPI   `json:"sys_api"`
	LVs             []LV     `json:"lvs"`
	DeviceID        string   `json:"device_id"`
	// HumanReadableType is hdd, ssd or unknown.
	HumanReadableType string `json:"human_readable_type"`
	// CephDeviceLVM says that the disk holds a part of an OSD.
	CephDeviceLVM    bool    `json:"ceph_device_lvm"`
	CrushDeviceClass *string `json:"crush_device_class"`
	BeingReplaced    bool    `json:"being_replaced"`
	LSMData          LSMData `json:"lsm_data"`
	Created          string  `json:"created,omitempty"`
}

// SysAPI is what sysfs says of a disk.
type SysAPI struct {
	// Size is in bytes. ceph-volume writes it with a decimal point.
	Size              float64 `json:"size"`
	HumanReadableSize string  `json:"human_readable_size"`
	// Rotational is "1" or "0".
	Rotational string `json:"rotational,omitempty"`
	Vendor     string `json:"vendor"`
	Model      string `json:"model"`
	Actuators  *int32 `json:"actuators"`
}

// PrintedSize is the size that a size filter sees.
func (s SysAPI) PrintedSize() string {
	if s.HumanReadableSize != "" {
		return s.HumanReadableSize
	}
	return HumanSize(int64(s.Size))
}

// LV is a volume on a disk.
type LV struct {
	Name  string `json:"name,omitempty"`
	OSDID string `json:"osd_id,omitempty"`
	// Type is block, db or wal.
	Type        string `json:"type,omitempty"`
	OSDFSID     string `json:"osd_fsid,omitempty"`
	ClusterFSID string `json:"cluster_fsid,omitempty"`
	// OSDSpecAffinity is the service id of the drive group that made the OSD.
	OSDSpecAffinity string `json:"osdspec_affinity,omitempty"`
}

// LSMData is what a disk's controller reports.
type LSMData struct {
	Transport string `json:"transport,omitempty"`
	SerialNum string `json:"serialNum,omitempty"`
	// Health is Good, Warn, Fail or Unknown.
	Health string `json:"health,omitempty"`
}
