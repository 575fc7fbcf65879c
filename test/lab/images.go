//go:build linux

package lab

import (
	"context"
	"path"
	"runtime"

	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/stowage-dev/stowage/deploy/image"
	"github.com/stowage-dev/stowage/test/rootfs"
	"github.com/stowage-dev/stowage/test/tools"
)

// The names of the lab's images. Only the pause image is there without a Load.
const (
	PauseImageName = "localhost/pause:1"
	CephImageName  = "localhost/ceph:v18.2.7"
	// StowageImageName is the default image of a binary that was built without a version.
	StowageImageName = "stowage:dev"
)

const (
	module     = "github.com/stowage-dev/stowage"
	systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// StowageImage builds the product's image from the working tree.
func StowageImage(ctx context.Context) (image.Image, error) {
	binary, err := tools.BuildGo(ctx, module+"/cmd/stowage")
	if err != nil {
		return image.Image{}, err
	}
	root, err := rootfs.Stowage.Layer(ctx)
	if err != nil {
		return image.Image{}, err
	}
	return image.Stowage(StowageImageName, runtime.GOARCH, binary, root)
}

// GoImage builds a main package as an image of its own. The program is at
// /NAME, after the package's last element, and is the entry point.
func GoImage(ctx context.Context, name, pkg string) (image.Image, error) {
	binary, err := tools.BuildGo(ctx, pkg)
	if err != nil {
		return image.Image{}, err
	}
	return image.Program(name, runtime.GOARCH, "/"+path.Base(pkg), binary)
}

// CephImage returns Debian's Ceph, made to behave like upstream's image. The first call takes minutes.
func CephImage(ctx context.Context) (image.Image, error) {
	base, err := rootfs.Ceph.Layer(ctx)
	if err != nil {
		return image.Image{}, err
	}
	fixes, err := rootfs.CephFixes(ctx)
	config := oci.ImageConfig{Env: []string{"PATH=" + systemPath, "LANG=C.UTF-8", rootfs.CephLibraryEnv}, Cmd: []string{"bash"}}
	return image.Image{Name: CephImageName, Arch: runtime.GOARCH, Config: config, Layers: []image.Layer{base, fixes}}, err
}

// CephImageWith returns the Ceph image under another name, with a main package
// built as /usr/local/bin/NAME, after the package's last element.
func CephImageWith(ctx context.Context, name, pkg string) (image.Image, error) {
	binary, err := tools.BuildGo(ctx, pkg)
	if err != nil {
		return image.Image{}, err
	}
	img, err := CephImage(ctx)
	if err != nil {
		return image.Image{}, err
	}
	layer, err := image.NewLayer(image.File{Path: "/usr/local/bin/" + path.Base(pkg), Mode: 0o755, Data: binary})
	img.Name, img.Layers = name, append(img.Layers, layer)
	return img, err
}
