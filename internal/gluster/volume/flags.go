package volume

// Flags for the glusterfs client below a Store.
const (
	// QuotaClientFlag makes the client one that may start quotas.
	QuotaClientFlag = "--client-pid=-14"

	// PlainListingFlag makes it look up each name that it has listed. Only a client's first
	// lookup asks for the quota's mark, and a restarted brick that is never asked has no quota.
	PlainListingFlag = "--use-readdirp=no"

	// NoDevicesFlag keeps a device file in a volume that is copied from opening a disk of this node.
	NoDevicesFlag = "--fuse-mountopts=nodev,nosuid"

	// ACLFlag lets it copy access control lists. Without it they are listed, and cannot be read.
	ACLFlag = "--acl"

	// writeThroughFlag has each write report its own failure. Write-behind tells only the next close
	// of the file, and a later fsync succeeds. Any program that we start closes all our files.
	writeThroughFlag = "--xlator-option=*-write-behind.pass-through=on"
)

// MountFlags are for the client of a Store that makes and copies volumes.
func (l Layout) MountFlags() []string {
	flags := []string{NoDevicesFlag, ACLFlag, writeThroughFlag}
	if l.Sets > 0 {
		flags = append(flags, QuotaClientFlag, PlainListingFlag)
	}
	return flags
}
