package tools

import (
	"fmt"
	"runtime"
)

// KubernetesVersion is the version that tests and the lab run.
const KubernetesVersion = "1.34.3"

const (
	helmVersion       = "4.2.0"
	etcdVersion       = "3.4.16"
	corednsVersion    = "1.8.4"
	linterVersion     = "2.12.2"
	prometheusVersion = "2.34.0"
	// promtoolVersion is Debian 12's, since conda-forge's Prometheus comes without it.
	promtoolVersion = "2.42.0"
)

// A program can be had from conda-forge or Debian, or from its makers in the same version.
type program struct {
	version string
	// condaPackage holds the program in its bin folder.
	condaPackage string
	release      release
}

// fromDebian names the Debian package of each program that conda-forge lacks.
var fromDebian = map[string]string{"promtool": "prometheus"}

// A release is a file that a program's makers publish.
type release struct {
	url string
	// checksumURL gives the file's SHA-256, alone or in a list as sha256sum writes it.
	checksumURL string
	// member is the program's path in a gzipped tar; empty if the file is the program.
	member string
}

var catalog = map[string]program{
	"kube-apiserver":          kubernetes("kube-apiserver", "kubernetes-server"),
	"kube-controller-manager": kubernetes("kube-controller-manager", "kubernetes-server"),
	"kube-scheduler":          kubernetes("kube-scheduler", "kubernetes-server"),
	"kubelet":                 kubernetes("kubelet", "kubernetes-node"),
	"kube-proxy":              kubernetes("kube-proxy", "kubernetes-node"),
	"kubectl":                 kubernetes("kubectl", "kubernetes-client"),
	"etcd":                    etcd(),
	"helm":                    helm(),
	"coredns":                 coredns(),
	"golangci-lint":           linter(),
	"prometheus":              {version: prometheusVersion, condaPackage: "prometheus", release: prometheus(prometheusVersion, "prometheus")},
	"promtool":                {version: promtoolVersion, release: prometheus(promtoolVersion, "promtool")},
}

func kubernetes(name, condaPackage string) program {
	url := fmt.Sprintf("https://dl.k8s.io/release/v%s/bin/%s/%s/%s", KubernetesVersion, runtime.GOOS, runtime.GOARCH, name)
	return program{KubernetesVersion, condaPackage, release{url: url, checksumURL: url + ".sha256"}}
}

func etcd() program {
	base := githubRelease("etcd-io/etcd", etcdVersion)
	name := fmt.Sprintf("etcd-v%s-%s-%s", etcdVersion, runtime.GOOS, runtime.GOARCH)
	return program{etcdVersion, "etcd", release{base + name + ".tar.gz", base + "SHA256SUMS", name + "/etcd"}}
}

func coredns() program {
	url := githubRelease("coredns/coredns", corednsVersion) +
		fmt.Sprintf("coredns_%s_%s_%s.tgz", corednsVersion, runtime.GOOS, runtime.GOARCH)
	return program{corednsVersion, "coredns", release{url, url + ".sha256", "coredns"}}
}

func helm() program {
	platform := runtime.GOOS + "-" + runtime.GOARCH
	url := fmt.Sprintf("https://get.helm.sh/helm-v%s-%s.tar.gz", helmVersion, platform)
	return program{helmVersion, "kubernetes-helm", release{url, url + ".sha256sum", platform + "/helm"}}
}

func linter() program {
	base := githubRelease("golangci/golangci-lint", linterVersion)
	name := fmt.Sprintf("golangci-lint-%s-%s-%s", linterVersion, runtime.GOOS, runtime.GOARCH)
	checksums := base + "golangci-lint-" + linterVersion + "-checksums.txt"
	return program{linterVersion, "golangci-lint", release{base + name + ".tar.gz", checksums, name + "/golangci-lint"}}
}

func prometheus(version, member string) release {
	base := githubRelease("prometheus/prometheus", version)
	name := fmt.Sprintf("prometheus-%s.%s-%s", version, runtime.GOOS, runtime.GOARCH)
	return release{base + name + ".tar.gz", base + "sha256sums.txt", name + "/" + member}
}

func githubRelease(repository, version string) string {
	return fmt.Sprintf("https://github.com/%s/releases/download/v%s/", repository, version)
}
