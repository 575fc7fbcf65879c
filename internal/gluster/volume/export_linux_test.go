package volume

// The steps between which a test stands in for a paused provisioner or a writer.
var (
	WatchForWrites = watchForWrites
	DraftCopy      = Store.draftCopy
	Promote        = Store.promote
)
