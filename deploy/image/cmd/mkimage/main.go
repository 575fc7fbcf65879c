// Command mkimage puts a static stowage binary on a Debian root with GlusterFS, as an image archive. It needs root.
package main

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/stowage-dev/stowage/deploy/image"
	"github.com/stowage-dev/stowage/test/rootfs"
)

var architectures = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}

func main() {
	if len(os.Args) != 4 {
		fmt.Fprintln(os.Stderr, "usage: mkimage NAME:TAG BINARY ARCHIVE")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, "mkimage:", err)
		os.Exit(1)
	}
}

func run(name, binaryPath, archivePath string) error {
	binary, err := os.ReadFile(binaryPath)
	if err != nil {
		return err
	}
	arch, err := staticArch(binary)
	if err != nil {
		return fmt.Errorf("%s: %w", binaryPath, err)
	}
	if arch != runtime.GOARCH {
		return fmt.Errorf("%s is for %s, but Debian's packages can be installed only for this machine; build the image on an %[2]s one", binaryPath, arch)
	}
	root, err := rootfs.Stowage.Layer(context.Background())
	if err != nil {
		return err
	}
	img, err := image.Stowage(name, arch, binary, root)
	if err != nil {
		return err
	}
	archive, err := os.Create(archivePath)
	if err != nil {
		return err
	}
	return errors.Join(img.WriteArchive(archive, nil), archive.Close())
}

// staticArch returns the GOARCH of a binary that can run with no other file beside it.
func staticArch(binary []byte) (string, error) {
	program, err := elf.NewFile(bytes.NewReader(binary))
	if err != nil {
		return "", fmt.Errorf("not a Linux program; build it with GOOS=linux: %w", err)
	}
	if program.Section(".interp") != nil {
		return "", errors.New("the program is linked dynamically; build it with CGO_ENABLED=0")
	}
	arch, ok := architectures[program.Machine]
	if !ok {
		return "", fmt.Errorf("the program is for %s; build it for amd64 or arm64", program.Machine)
	}
	return arch, nil
}
