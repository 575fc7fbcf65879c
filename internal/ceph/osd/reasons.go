package osd

// Reasons of the condition Stalled: a person must act.
const (
	ReasonIdentityMismatch = "IdentityMismatch"
	ReasonOwnedByRook      = "OwnedByRook"
	ReasonRookSetting      = "RookSetting"
	ReasonNoCluster        = "NoCluster"
	ReasonNoInventory      = "NoInventory"
	ReasonUnsupported      = "Unsupported"
	ReasonNeedsZap         = "NeedsZap"
	ReasonSharedDisk       = "SharedDisk"
	ReasonCannotDrain      = "CannotDrain"
	ReasonNoRoom           = "NoRoom"
	ReasonHostDown         = "HostDown"
	ReasonTaskFailed       = "TaskFailed"
	ReasonStillSelected    = "StillSelected"
	ReasonUnsuitableDisk   = "UnsuitableDisk"
	ReasonCameBack         = "CameBack"
	ReasonSuspended        = "Suspended"
)

// Reasons of the condition Reconciling: the removal goes on by itself.
const (
	ReasonWorking    = "Working"
	ReasonRetrying   = "Retrying"
	ReasonQueued     = "Queued"
	ReasonDraining   = "Draining"
	ReasonNotSafe    = "NotSafe"
	ReasonSwapDisk   = "SwapDisk"
	ReasonWaitOnRook = "WaitingForRook"
)

// Reasons of the condition Ready.
const (
	ReasonReplaced = "Replaced"
	ReasonRemoved  = "Removed"
	// ReasonIDReserved is a removal that is complete but for the purge, which waits until the disk is pulled or wiped.
	ReasonIDReserved = "IDReserved"
	ReasonStopped    = "Stopped"
)
