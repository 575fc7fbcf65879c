// Command mkimage wraps a static stowage binary as an image archive.
package main

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"os"

	"github.com/stowage-dev/stowage/deploy/image"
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
	img, err := image.Stowage(name, arch, binary)
	if err != nil {
		return err
	}
	var archive bytes.Buffer
	if err := img.WriteArchive(&archive, nil); err != nil {
		return err
	}
	return os.WriteFile(archivePath, archive.Bytes(), 0o600)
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
