// Command mkdist packs a release into dist/. Its arguments are programs, each in a folder named GOOS-GOARCH.
package main

import (
	"flag"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/stowage-dev/stowage/deploy/release"
)

func main() {
	r := release.Release{Source: os.DirFS(".")}
	flag.StringVar(&r.Version, "version", "dev", "the release's tag")
	flag.StringVar(&r.Repository, "repository", "stowage", "where its image is pushed")
	flag.StringVar(&r.URL, "url", "", "the folder from which its files will be served")
	dir := flag.String("dir", "dist", "the folder to fill")
	flag.Parse()
	for _, path := range flag.Args() {
		system, arch, _ := strings.Cut(filepath.Base(filepath.Dir(path)), "-")
		r.Binaries = append(r.Binaries, release.Binary{OS: system, Arch: arch, Path: path})
	}
	if err := r.Write(*dir); err != nil {
		log.Fatal("mkdist: ", err)
	}
}
