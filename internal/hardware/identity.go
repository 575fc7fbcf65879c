package hardware

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// identity names a disk in a way that survives a reboot or a move to another
// port. Claims store it, so its form must never change.
func identity(block dir, disk *v1alpha1.Disk) string {
	if wwn := worldWideName(block); wwn != "" {
		return wwn
	}
	if strings.Trim(disk.Serial, "0 ") != "" {
		id := "serial:" + strings.Join(strings.Fields(disk.Vendor+" "+disk.Model+" "+disk.Serial), "_")
		// The namespaces of an NVMe drive share its serial.
		if namespace := block.text("nsid"); namespace != "" {
			id += "_" + namespace
		}
		return bounded(id)
	}
	switch driverOf(disk.Name) {
	case "loop":
		file := strings.TrimSuffix(block.raw("loop/backing_file"), "\n")
		if offset, _ := block.number("loop/offset"); offset != 0 {
			file = fmt.Sprintf("%s@%d", file, offset)
		}
		return prefixed("loop:", file)
	case "rbd":
		image := dir{block.fsys, "sys/bus/rbd/devices/" + strings.TrimPrefix(disk.Name, "rbd")}
		if id := image.text("image_id"); id != "" {
			return prefixed("rbd:", image.text("cluster_fsid")+"/"+image.text("pool_id")+"/"+id)
		}
	case "nbd":
		return prefixed("nbd:", block.text("backend"))
	case "pmem":
		return prefixed("uuid.", block.text("device/uuid"))
	case "zram":
		// Its contents last no longer than its name.
		return "zram:" + disk.Name
	}
	return ""
}

// worldWideName passes over the t10. and nvme. forms, which the kernel makes up from model and serial.
func worldWideName(block dir) string {
	wwid := strings.ToLower(cmp.Or(block.text("wwid"), block.text("device/wwid")))
	kind, value, _ := strings.Cut(wwid, ".")
	if kind == "naa" && value != "" {
		value = value[1:] // the first digit gives the format
	}
	if (kind == "naa" || kind == "eui" || kind == "uuid") && strings.Trim(value, "0-") != "" {
		return wwid
	}
	return ""
}

// serial is where virtio, NVMe or SCSI keeps it.
func serial(block dir) string {
	if serial := cmp.Or(block.text("serial"), block.text("device/serial")); serial != "" {
		return serial
	}
	const header = 4
	page := block.raw("device/vpd_pg80")
	if len(page) < header || page[1] != 0x80 {
		return ""
	}
	length := int(page[2])<<8 | int(page[3])
	return printable(page[header:min(len(page), header+length)], maxText)
}

func prefixed(prefix, value string) string {
	if value == "" {
		return ""
	}
	return bounded(prefix + value)
}

// bounded fits an identity to the API without making two of them equal.
func bounded(id string) string {
	if id == printable(id, maxID) {
		return id
	}
	return fmt.Sprintf("%s#%x", printable(id, maxText), sha256.Sum256([]byte(id)))
}
