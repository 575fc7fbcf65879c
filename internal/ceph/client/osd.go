package client

import (
	"context"
	"slices"
	"strconv"
)

// OSDMap is the part of `osd dump` that Stowage reads.
type OSDMap struct {
	FSID          string  `json:"fsid"`
	NearFullRatio float64 `json:"nearfull_ratio"`
	// Flags are the cluster-wide ones, such as nobackfill.
	Flags []string `json:"flags_set"`
	OSDs  []OSD    `json:"osds"`
	Pools []Pool   `json:"pools"`
}

// OSD is one entry of the OSD map.
type OSD struct {
	ID    int32    `json:"osd"`
	UUID  string   `json:"uuid"`
	Up    int      `json:"up"`
	In    int      `json:"in"`
	State []string `json:"state"`
}

// Destroyed tells whether only the id is left. A destroyed OSD has no uuid.
func (o OSD) Destroyed() bool { return slices.Contains(o.State, "destroyed") }

// NoOut tells whether the OSD has a flag of its own that keeps it in while it is down.
func (o OSD) NoOut() bool { return slices.Contains(o.State, "noout") }

// Pool is one Ceph pool.
type Pool struct {
	ID      int64  `json:"pool"`
	Name    string `json:"pool_name"`
	Size    int    `json:"size"`
	MinSize int    `json:"min_size"`
	Rule    int    `json:"crush_rule"`
}

// OSD looks an id up.
func (m *OSDMap) OSD(id int32) (OSD, bool) {
	at := slices.IndexFunc(m.OSDs, func(osd OSD) bool { return osd.ID == id })
	if at < 0 {
		return OSD{}, false
	}
	return m.OSDs[at], true
}

// OSDMap reads the current map.
func (c *Client) OSDMap(ctx context.Context) (*OSDMap, error) {
	answer, err := query[OSDMap](ctx, c, "osd", "dump")
	return &answer, err
}

// Metadata is what an OSD reported when it last started. It outlives the OSD's disk.
type Metadata struct {
	ID       int32  `json:"id"`
	Hostname string `json:"hostname"`
	// DataDevices, DBDevices and WALDevices are comma-separated kernel names, true as of that start.
	DataDevices string `json:"bluestore_bdev_devices"`
	DBDevices   string `json:"bluefs_db_devices"`
	WALDevices  string `json:"bluefs_wal_devices"`
	// DeviceIDs is a list of name=vendor_model_serial.
	DeviceIDs  string `json:"device_ids"`
	Rotational string `json:"bluestore_bdev_rotational"`
	DataBytes  int64  `json:"bluestore_bdev_size,string"`
	DBBytes    int64  `json:"bluefs_db_size,string"`
	WALBytes   int64  `json:"bluefs_wal_size,string"`
}

// Metadata reads the reports of all OSDs.
func (c *Client) Metadata(ctx context.Context) ([]Metadata, error) {
	return query[[]Metadata](ctx, c, "osd", "metadata")
}

// SafeToDestroy asks whether an OSD holds nothing that Ceph needs. Ceph calls an id that does not exist safe.
func (c *Client) SafeToDestroy(ctx context.Context, id int32) (bool, error) {
	// In JSON the command succeeds for an unsafe OSD too.
	answer, err := query[struct {
		Safe []int32 `json:"safe_to_destroy"`
	}](ctx, c, "osd", "safe-to-destroy", number(id))
	if _, notNow := NotNow(err); notNow {
		return false, nil
	}
	return slices.Contains(answer.Safe, id), err
}

// MarkOut moves an OSD's data away, and keeps its place in CRUSH.
func (c *Client) MarkOut(ctx context.Context, id int32) error {
	return c.do(ctx, "osd", "out", number(id))
}

// MarkIn undoes MarkOut, with the override weight that the OSD had.
func (c *Client) MarkIn(ctx context.Context, id int32) error {
	return c.do(ctx, "osd", "in", number(id))
}

// MarkDown spares the wait for a stopped OSD's heartbeats to time out.
func (c *Client) MarkDown(ctx context.Context, id int32) error {
	return c.do(ctx, "osd", "down", number(id))
}

// Reweight sets an OSD's CRUSH weight.
func (c *Client) Reweight(ctx context.Context, id int32, weight float64) error {
	return c.do(ctx, "osd", "crush", "reweight", "osd."+number(id), strconv.FormatFloat(weight, 'f', -1, 64))
}

// RemoveFromCrush takes an OSD out of the CRUSH map, and leaves its id taken.
func (c *Client) RemoveFromCrush(ctx context.Context, id int32) error {
	return c.do(ctx, "osd", "crush", "rm", "osd."+number(id))
}

// Destroy erases an OSD's keys for good, and keeps its id. With force, Ceph makes no safety check.
func (c *Client) Destroy(ctx context.Context, id int32, force bool) error {
	return c.do(ctx, forced(force, "osd", "destroy", number(id))...)
}

// Purge frees an OSD's id. With force, Ceph makes no safety check.
func (c *Client) Purge(ctx context.Context, id int32, force bool) error {
	return c.do(ctx, forced(force, "osd", "purge", number(id))...)
}

func forced(force bool, args ...string) []string {
	if force {
		return append(args, "--force")
	}
	return args
}

// SetNoOut keeps OSDs in while they are down, or stops doing so.
func (c *Client) SetNoOut(ctx context.Context, on bool, ids ...int32) error {
	if len(ids) == 0 {
		return nil
	}
	args := []string{"osd", "unset-group", "noout"}
	if on {
		args[1] = "set-group"
	}
	for _, id := range ids {
		args = append(args, "osd."+number(id))
	}
	return c.do(ctx, args...)
}
