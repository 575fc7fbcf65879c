// Command mkimage puts static stowage binaries on Debian roots with GlusterFS. It writes an
// archive for each, and can push them as one image of several architectures. It needs root.
package main

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/stowage-dev/stowage/deploy/image"
	"github.com/stowage-dev/stowage/deploy/image/push"
	"github.com/stowage-dev/stowage/test/rootfs"
)

var architectures = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}

func main() {
	name := flag.String("name", "stowage:dev", "the image's name and tag")
	publish := flag.Bool("push", false, "push it to the registry in its name")
	flag.Parse()
	if err := run(context.Background(), *name, *publish, flag.Args()); err != nil {
		log.Fatal("mkimage: ", err)
	}
}

func run(ctx context.Context, name string, publish bool, binaries []string) error {
	var images []image.Image
	for _, path := range binaries {
		img, err := build(ctx, name, path)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		images = append(images, img)
	}
	if !publish {
		return nil
	}
	pushed, err := push.Images(ctx, name, images)
	if err == nil {
		fmt.Println("pushed", pushed)
	}
	return err
}

// build leaves the archive beside the binary.
func build(ctx context.Context, name, binaryPath string) (image.Image, error) {
	binary, err := os.ReadFile(binaryPath)
	if err != nil {
		return image.Image{}, err
	}
	arch, err := staticArch(binary)
	if err != nil {
		return image.Image{}, err
	}
	root, err := rootfs.Stowage.For(arch).Layer(ctx)
	if err != nil {
		return image.Image{}, err
	}
	img, err := image.Stowage(name, arch, binary, root)
	if err != nil {
		return image.Image{}, err
	}
	archive, err := os.Create(binaryPath + "-image.tar")
	if err != nil {
		return image.Image{}, err
	}
	return img, errors.Join(img.WriteArchive(archive, nil), archive.Close())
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
