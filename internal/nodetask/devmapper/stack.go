//go:build linux

package devmapper

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A Stack is a set of mappings in which each comes before those that it lies on.
type Stack []Mapping

// StackOf returns the named devices and all that lie on them. They must be logical volumes or dm-crypt mappings.
func StackOf(kernelNames ...string) (Stack, error) {
	var stack Stack
	for _, name := range kernelNames {
		m, err := Get(name)
		if err != nil || !m.IsCrypt() && !m.IsLogicalVolume() {
			return nil, fmt.Errorf("it is part of %s; take that apart first", strings.TrimSpace(name+" "+m.Name))
		}
		above, err := StackOf(m.Above...)
		if err != nil {
			return nil, err
		}
		for _, member := range append(above, m) {
			if !stack.has(member.Kernel) {
				stack = append(stack, member)
			}
		}
	}
	return stack, nil
}

func (s Stack) has(kernel string) bool {
	return slices.ContainsFunc(s, func(m Mapping) bool { return m.Kernel == kernel })
}

// CheckIdle fails if anything but the stack itself has one of its mappings open.
func (s Stack) CheckIdle(ctx context.Context) error {
	for _, m := range s {
		own := len(slices.DeleteFunc(slices.Clone(m.Above), func(above string) bool { return !s.has(above) }))
		err := whileBusy(ctx, func() error {
			openers, err := m.openers()
			if err == nil && openers > own {
				return unix.EBUSY
			}
			return err
		})
		if errors.Is(err, unix.EBUSY) {
			return fmt.Errorf("/dev/mapper/%s is in use; stop what has it open or mounted, such as an OSD that still runs", m.Name)
		}
		if err != nil && !errors.Is(err, unix.ENXIO) {
			return fmt.Errorf("ask whether %s is in use: %w", m.Name, err)
		}
	}
	return nil
}

// Remove takes the mappings away, from the top down.
func (s Stack) Remove(ctx context.Context) error {
	for _, m := range s {
		if err := m.Remove(ctx); err != nil {
			return err
		}
	}
	return nil
}
