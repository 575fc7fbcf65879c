package csi

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

// takeOver runs AdoptPart or HandBackPart.
func takeOver(part string, store volume.Store, layout string) error {
	var claimed []volume.Record
	if err := errors.Join(json.Unmarshal([]byte(layout), &store.Layout), json.NewDecoder(os.Stdin).Decode(&claimed)); err != nil {
		return err
	}
	// A run outlives an operator that is killed. The lock ends with the process.
	lock, err := os.Create(store.Root + ".takeover")
	if errors.Is(err, os.ErrNotExist) {
		return volume.ErrNotMounted
	} else if err != nil {
		return err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return fmt.Errorf("an earlier run is still at work: %w", err)
	}
	if part == HandBackPart {
		return store.HandBack()
	}
	return store.Adopt(claimed)
}
