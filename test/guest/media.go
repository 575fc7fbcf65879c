//go:build linux

package guest

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/stowage-dev/stowage/deploy/image"
	"github.com/stowage-dev/stowage/test/cache"
	"github.com/stowage-dev/stowage/test/rootfs"
	"github.com/stowage-dev/stowage/test/tools"
)

var (
	//go:embed boot/initramfs.sh
	initramfsScript string
	//go:embed boot/init.sh
	initScript []byte
	//go:embed boot/cryptsetup.sh
	cryptsetupScript []byte
)

var kernel = rootfs.Recipe{
	Name: "kernel",
	// The kernel's package insists on some maker of initramfs, and this is the quickest.
	Packages: []string{"linux-image-amd64", "tiny-initramfs", "busybox-static"},
	Options: []string{
		"--dpkgopt=path-exclude=/usr/lib/modules/*/kernel/drivers/gpu/*",
		"--dpkgopt=path-exclude=/usr/lib/modules/*/kernel/drivers/media/*",
		"--dpkgopt=path-exclude=/usr/lib/modules/*/kernel/drivers/net/*",
		"--dpkgopt=path-exclude=/usr/lib/modules/*/kernel/sound/*",
		`--customize-hook=chroot "$1" sh -c '` + strings.ReplaceAll(initramfsScript, `'`, `'\''`) + `'`,
	},
}

// prepareMedia returns QEMU's arguments for the kernel, the Ceph root, and two
// tar files that the guest unpacks over that root. What is not cached goes in dir.
func prepareMedia(ctx context.Context, dir string, args []string) ([]string, error) {
	var kernelRoot, rootDisk string
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		kernelRoot, err = kernel.Dir(ctx)
		return err
	})
	group.Go(func() (err error) {
		if rootDisk, err = cephDisk(ctx); err != nil {
			return err
		}
		fixes, err := rootfs.CephFixes(ctx)
		if err != nil {
			return err
		}
		return writeLayer(filepath.Join(dir, "fixes.tar"), fixes)
	})
	group.Go(func() error {
		programs, err := programLayer(ctx, args)
		if err != nil {
			return err
		}
		return writeLayer(filepath.Join(dir, "programs.tar"), programs)
	})
	err := group.Wait()
	media := []string{"-kernel", filepath.Join(kernelRoot, "guest", "kernel"), "-initrd", filepath.Join(kernelRoot, "guest", "initramfs")}
	for i, drive := range []string{"snapshot=on,file=" + strings.ReplaceAll(rootDisk, ",", ",,"), "readonly=on,file=fixes.tar", "readonly=on,file=programs.tar"} {
		media = append(media, "-drive", fmt.Sprintf("if=none,id=medium%d,format=raw,%s", i, drive), "-device", fmt.Sprintf("virtio-blk-pci,bus=pcie.0,drive=medium%d", i))
	}
	return media, err
}

func cephDisk(ctx context.Context) (string, error) {
	dir, err := cache.Dir(ctx, "rootfs/"+rootfs.Ceph.ID()+"-disk", func(dir string) error {
		root, err := rootfs.Ceph.Dir(ctx)
		if err != nil {
			return err
		}
		return tools.Run(exec.CommandContext(ctx, "mkfs.ext4", "-q", "-O", "^has_journal", "-d", root, filepath.Join(dir, "root.img"), "4G"))
	})
	return filepath.Join(dir, "root.img"), err
}

func programLayer(ctx context.Context, args []string) (image.Layer, error) {
	self, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return image.Layer{}, err
	}
	stowage, err := tools.BuildGo(ctx, "github.com/stowage-dev/stowage/cmd/stowage")
	if err != nil {
		return image.Layer{}, err
	}
	command := append([]string{rootfs.CephLibraryEnv, "/guest/program"}, args...)
	health, err := healthFiles(ctx)
	if err != nil {
		return image.Layer{}, err
	}
	return image.NewLayer(append(health,
		image.File{Path: "/guest/init", Mode: 0o755, Data: initScript},
		image.File{Path: "/guest/program", Mode: 0o755, Data: self},
		image.File{Path: "/guest/arguments", Data: []byte(strings.Join(command, "\x00"))},
		image.File{Path: "/usr/local/bin/stowage", Mode: 0o755, Data: stowage},
		image.File{Path: "/usr/local/sbin/cryptsetup", Mode: 0o755, Data: cryptsetupScript},
	)...)
}

// sataModules are in the order in which they load.
var sataModules = []string{"libata", "libahci", "ahci"}

// healthFiles are the smartctl of Stowage's image, and the driver of the SATA disk.
func healthFiles(ctx context.Context) ([]image.File, error) {
	product, err := rootfs.Stowage.Dir(ctx)
	if err != nil {
		return nil, err
	}
	kernelRoot, err := kernel.Dir(ctx)
	if err != nil {
		return nil, err
	}
	drivers, _ := filepath.Glob(filepath.Join(kernelRoot, "usr/lib/modules/*/kernel/drivers/ata")) // the pattern is well formed
	if len(drivers) != 1 {
		return nil, fmt.Errorf("%s has SATA drivers for %d kernels", kernelRoot, len(drivers))
	}
	smartctl, err := os.ReadFile(filepath.Join(product, "usr/sbin/smartctl"))
	files := []image.File{{Path: "/usr/local/sbin/smartctl", Mode: 0o755, Data: smartctl}}
	for _, name := range sataModules {
		module, readErr := os.ReadFile(filepath.Join(drivers[0], name+".ko.xz"))
		files, err = append(files, image.File{Path: "/guest/" + name + ".ko.xz", Data: module}), errors.Join(err, readErr)
	}
	return files, err
}

func writeLayer(path string, layer image.Layer) error {
	content, err := layer.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}
