package push

import (
	"archive/tar"
	"context"
	"io"
	"log"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/stowage-dev/stowage/deploy/image"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEachArchitecturePullsItsOwnProgram(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	reference := server.Listener.Addr().String() + "/team/stowage:v1"
	var images []image.Image
	for _, arch := range []string{"amd64", "arm64"} {
		img, err := image.Program(reference, arch, "/stowage", []byte(arch))
		must(t, err)
		images = append(images, img)
	}
	pushed, err := Images(t.Context(), reference, images)
	must(t, err)
	pinned, err := name.ParseReference(pushed)
	must(t, err)
	for _, img := range images {
		pulled, err := remote.Image(pinned, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: img.Arch}))
		must(t, err)
		must(t, validate.Image(pulled))
		config, err := pulled.ConfigFile()
		must(t, err)
		files := tar.NewReader(mutate.Extract(pulled))
		_, err = files.Next()
		must(t, err)
		program, err := io.ReadAll(files)
		must(t, err)
		if string(program) != img.Arch || config.Architecture != img.Arch || !slices.Equal(config.Config.Entrypoint, []string{"/stowage"}) {
			t.Errorf("%s pulled the program %q with %+v", img.Arch, program, config)
		}
	}
}

func TestANameWithoutARegistryIsPushedNowhere(t *testing.T) {
	// Were the name let through, the ended context would still keep it on this machine.
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Images(ctx, "team/stowage:v1", nil); err == nil || !strings.Contains(err.Error(), "name the registry") {
		t.Errorf("error = %v", err)
	}
}
