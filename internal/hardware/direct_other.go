//go:build !linux

package hardware

import "errors"

func openDirect(string, string) (Device, error) {
	return nil, errors.New("disks can be read only on Linux")
}
