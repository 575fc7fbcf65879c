package release

import (
	"archive/zip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func sample(t *testing.T) Release {
	r := Release{Version: "v1.2.3", Repository: "registry.example/stowage", URL: "https://files.example/v1.2.3/", Source: os.DirFS("../..")}
	for _, system := range []string{"linux", "windows"} {
		binary := Binary{OS: system, Arch: "arm64", Path: filepath.Join(t.TempDir(), "stowage")}
		must(t, os.WriteFile(binary.Path, []byte("for "+system), 0o600))
		r.Binaries = append(r.Binaries, binary)
	}
	return r
}

func TestAReleaseHangsTogether(t *testing.T) {
	dir, again := t.TempDir(), t.TempDir()
	must(t, sample(t).Write(dir))
	read := func(dir, name string) []byte {
		data, err := os.ReadFile(filepath.Join(dir, name))
		must(t, err)
		return data
	}

	checksums := string(read(dir, "checksums.txt"))
	files, err := os.ReadDir(dir)
	must(t, err)
	for _, file := range files {
		line := fmt.Sprintf("%x  %s\n", sha256.Sum256(read(dir, file.Name())), file.Name())
		if file.Name() != "checksums.txt" && !strings.Contains(checksums, line) {
			t.Errorf("no %q in:\n%s", line, checksums)
		}
	}
	if must(t, sample(t).Write(again)); string(read(again, "checksums.txt")) != checksums {
		t.Error("the same programs gave other files")
	}

	var manifest plugin
	must(t, yaml.UnmarshalStrict(read(dir, krewFile), &manifest))
	linux, windows := manifest.Spec.Platforms[0], manifest.Spec.Platforms[1]
	archiveOf := func(p platform) string {
		name := strings.TrimPrefix(p.URI, "https://files.example/v1.2.3/")
		if !strings.Contains(checksums, p.SHA256+"  "+name+"\n") {
			t.Fatalf("%+v is not among:\n%s", p, checksums)
		}
		return filepath.Join(dir, name)
	}
	if program, err := exec.Command("tar", "-xOzf", archiveOf(linux), linux.Bin).Output(); string(program) != "for linux" {
		t.Errorf("Linux gets %q, %v", program, err)
	}
	zipped, err := zip.OpenReader(archiveOf(windows))
	must(t, err)
	defer zipped.Close()
	if program, err := fs.ReadFile(zipped, "stowage.exe"); string(program) != "for windows" || windows.Bin != "stowage.exe" {
		t.Errorf("Windows gets %q as %s, %v", program, windows.Bin, err)
	}

	if out, err := helm(t, "template", filepath.Join(dir, "stowage-1.2.3.tgz")); !strings.Contains(out, `image: "registry.example/stowage:v1.2.3"`) {
		t.Errorf("the chart does not name the release's image: %v: %.300s", err, out)
	}
}

func TestAllOfAReleaseIsAsReadableAsTheUmaskAllows(t *testing.T) {
	dir, usual := filepath.Join(t.TempDir(), "dist"), filepath.Join(t.TempDir(), "usual")
	must(t, sample(t).Write(dir))
	must(t, os.Mkdir(usual, 0o777))
	readers := func(path string) fs.FileMode {
		info, err := os.Stat(path)
		must(t, err)
		return info.Mode() & 0o444
	}
	paths, err := filepath.Glob(filepath.Join(dir, "*"))
	must(t, err)
	for _, path := range append(paths, dir) {
		if got, want := readers(path), readers(usual); got != want {
			t.Errorf("%s is readable as %v, not %v", path, got, want)
		}
	}
}

func TestAVersionThatHelmWouldRefuseWritesNothing(t *testing.T) {
	r, dir := sample(t), filepath.Join(t.TempDir(), "dist")
	r.Version = "1.2"
	if err := r.Write(dir); err == nil || !strings.Contains(err.Error(), "v1.2.3") {
		t.Errorf("error = %v", err)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("the folder was made")
	}
}
