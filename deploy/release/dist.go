package release

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"
)

// A release is served, often by another user's process.
const (
	publicFile   fs.FileMode = 0o644
	publicFolder fs.FileMode = 0o755
)

// DevVersion stands for a build without a version where Helm and krew want a semantic one.
const DevVersion = "v0.0.0-dev"

var semantic = regexp.MustCompile(`^v\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`)

// A Release is one version of Stowage, ready to be packed.
type Release struct {
	// Version is "dev", or a tag such as v1.2.3.
	Version string
	// Repository is where its image is pushed, without a tag.
	Repository string
	// URL is the folder from which its files will be served.
	URL string
	// Source is the checkout.
	Source fs.FS
	// Binaries has the path of each platform's program.
	Binaries []Binary
}

// A Binary is the program, built for one GOOS and GOARCH.
type Binary struct{ OS, Arch, Path string }

func (b Binary) names() (program, archiveType string) {
	if b.OS == "windows" {
		return "stowage.exe", "zip"
	}
	return "stowage", "tar.gz"
}

func (r Release) semanticVersion() string {
	if r.Version == "dev" {
		return DevVersion
	}
	return r.Version
}

// Write fills a folder with an archive for each platform, the chart, the krew manifest, and their checksums.
func (r Release) Write(dir string) error {
	if !semantic.MatchString(r.semanticVersion()) {
		return fmt.Errorf("the version %q is not one that Helm and krew take; write it as v1.2.3 or v1.2.3-rc.1", r.Version)
	}
	if err := os.MkdirAll(dir, publicFolder); err != nil {
		return err
	}
	plugin := newPlugin(r.semanticVersion())
	var checksums strings.Builder
	record := func(name string) (string, error) {
		data, err := os.ReadFile(filepath.Join(dir, name))
		sum := fmt.Sprintf("%x", sha256.Sum256(data))
		fmt.Fprintf(&checksums, "%s  %s\n", sum, name)
		return sum, err
	}
	for _, binary := range r.Binaries {
		name, err := r.writeProgram(dir, binary)
		if err != nil {
			return err
		}
		sum, err := record(name)
		if err != nil {
			return err
		}
		plugin.add(binary, strings.TrimSuffix(r.URL, "/")+"/"+name, sum)
	}
	chart, err := r.writeChart(dir)
	if err != nil {
		return err
	}
	manifest, err := yaml.Marshal(plugin)
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, krewFile), manifest, publicFile)); err != nil {
		return err
	}
	for _, name := range []string{chart, krewFile} {
		if _, err := record(name); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, "checksums.txt"), []byte(checksums.String()), publicFile)
}

func (r Release) writeProgram(dir string, binary Binary) (name string, err error) {
	program, archiveType := binary.names()
	code, err := os.ReadFile(binary.Path)
	if err != nil {
		return "", err
	}
	licence, err := fs.ReadFile(r.Source, "LICENSE")
	if err != nil {
		return "", err
	}
	name = fmt.Sprintf("stowage_%s_%s_%s.%s", r.Version, binary.OS, binary.Arch, archiveType)
	return name, writeArchive(filepath.Join(dir, name), []entry{{program, 0o755, code}, {"LICENSE", 0o644, licence}})
}

// chartFile is Chart.yaml.
type chartFile struct {
	APIVersion  string            `json:"apiVersion"`
	Name        string            `json:"name"`
	Description string            `json:"description"`
	Type        string            `json:"type"`
	KubeVersion string            `json:"kubeVersion"`
	Version     string            `json:"version"`
	AppVersion  string            `json:"appVersion"`
	Annotations map[string]string `json:"annotations"`
}

func (r Release) writeChart(dir string) (name string, err error) {
	const root = "deploy/chart"
	version := strings.TrimPrefix(r.semanticVersion(), "v")
	var entries []entry
	err = fs.WalkDir(r.Source, root, func(file string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		data, err := fs.ReadFile(r.Source, file)
		if err == nil && d.Name() == "Chart.yaml" {
			var chart chartFile
			if err := yaml.UnmarshalStrict(data, &chart); err != nil {
				return fmt.Errorf("%s: %w", file, err)
			}
			chart.Version, chart.AppVersion, chart.Annotations["stowage.dev/repository"] = version, r.Version, r.Repository
			data, err = yaml.Marshal(chart)
		}
		entries = append(entries, entry{path.Join("stowage", strings.TrimPrefix(file, root)), 0o644, data})
		return err
	})
	if err != nil {
		return "", err
	}
	name = "stowage-" + version + ".tgz"
	return name, writeArchive(filepath.Join(dir, name), entries)
}
