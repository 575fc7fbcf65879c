package hardware

import (
	"reflect"
	"strings"
	"sync/atomic"
	"time"
)

const firstRetry, lastRetry = time.Second, time.Minute

// observation is all that is remembered of a disk between scans.
type observation struct {
	isDisk bool
	device blockDevice
	// found outlives a failed read, so that a dead disk still names its OSD.
	found contents
	// writes are the kernel's counters from just before the disk was last looked at.
	writes string
	// head is the result of peek.
	head uint32
	// unread is true if there were writes since the last full read.
	unread bool

	err     error
	backoff time.Duration
	retryAt time.Time
}

// look brings the observation of one disk up to date. It may block for ever.
func (h Host) look(name string, around *surroundings, force bool, latest *atomic.Pointer[observation]) {
	last := latest.Load()
	device, isDisk := h.describe(name, around)
	if !isDisk || !h.mayRead(&device.disk) {
		latest.Store(&observation{isDisk: isDisk, device: device})
		return
	}
	now := *last
	if device.disk.ID != last.device.disk.ID || device.sequence != last.device.sequence {
		now = observation{}
	}
	now.isDisk, now.device, now.writes = true, device, h.writeCounters(name)
	latest.Store(new(now))
	if force || !reflect.DeepEqual(device, last.device) || h.due(&now, last) {
		h.reread(&now)
	}
	latest.Store(&now)
}

// due decides whether a disk that looks the same in sysfs needs a full read.
// That takes a dozen seeks, too many to spend every second on a working OSD.
func (h Host) due(now, last *observation) bool {
	disk := &now.device.disk
	mounts, holders := users(disk)
	inUse := len(mounts)+len(holders) > 0
	// Without counters only a disk that has no motor to keep running is watched.
	written := now.writes != last.writes || now.writes == "" && !disk.Rotational
	switch {
	case last.err != nil:
		return time.Now().After(last.retryAt)
	case !written:
		// The writes have ended, as they do after a wipe, and may have changed more than the head.
		return last.unread
	case now.writes != "" && !inUse && len(now.found[disk.Name].Signatures) == 0:
		return true
	}
	now.unread = !inUse
	head, err := h.peek(now.device)
	return err != nil || head != last.head
}

func (h Host) reread(o *observation) {
	// The sum comes first, so that a write between the two shows in the next.
	var found contents
	if o.head, o.err = h.peek(o.device); o.err == nil {
		found, o.err = h.read(o.device)
	}
	if o.err != nil {
		o.backoff = min(max(2*o.backoff, firstRetry), lastRetry)
		o.retryAt = time.Now().Add(o.backoff)
		return
	}
	o.found, o.unread, o.backoff = found, false, 0
}

// writeCounters returns text that changes with every write and discard, or none if the kernel does not count them.
func (h Host) writeCounters(name string) string {
	const writes, sectorsWritten, discards = 4, 6, 11
	block := dir{h.FS, "sys/block/" + name}
	fields := strings.Fields(block.raw("stat"))
	if len(fields) <= sectorsWritten || block.text("queue/iostats") == "0" {
		return ""
	}
	counters := fields[writes] + " " + fields[sectorsWritten]
	if len(fields) > discards {
		counters += " " + fields[discards]
	}
	return counters
}
