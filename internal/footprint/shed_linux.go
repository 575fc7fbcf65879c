package footprint

import (
	"debug/elf"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The keys under which the kernel tells a process of its program headers.
const (
	auxHeaders     = 3
	auxHeaderSize  = 4
	auxHeaderCount = 5
)

// Shed unmaps the program's code and constants. Every library of every role touches
// its share once at the start, and only what this role uses is then mapped again.
// The kernel could reclaim those pages anyway, so a failure is not worth reporting.
func Shed() {
	pairs, _ := unix.Auxv()
	aux := map[uintptr]uintptr{}
	for _, pair := range pairs {
		aux[pair[0]] = pair[1]
	}
	if aux[auxHeaderSize] != unsafe.Sizeof(elf.Prog64{}) {
		return
	}
	headers := unsafe.Slice((*elf.Prog64)(unsafe.Add(nil, aux[auxHeaders])), aux[auxHeaderCount]) //nolint:gosec // the kernel's own figures
	// Only in a program that is loaded where it was linked do the headers give addresses.
	if first := headers[0]; elf.ProgType(first.Type) != elf.PT_PHDR || uintptr(first.Vaddr) != aux[auxHeaders] {
		return
	}
	page := uint64(os.Getpagesize())
	for _, segment := range headers {
		start, end := (segment.Vaddr+page-1)/page*page, (segment.Vaddr+segment.Filesz)/page*page
		if elf.ProgType(segment.Type) == elf.PT_LOAD && elf.ProgFlag(segment.Flags)&elf.PF_W == 0 && start < end {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, uintptr(start), uintptr(end-start), unix.MADV_DONTNEED)
		}
	}
}
