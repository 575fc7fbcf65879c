// Command mkchart writes the chart's generated templates, and deletes those that are no longer wanted.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/stowage-dev/stowage/deploy/release"
)

const dir = "deploy/chart/templates"

func main() {
	if err := run(); err != nil {
		log.Fatal("mkchart: ", err)
	}
}

func run() error {
	templates, err := release.Templates()
	if err != nil {
		return err
	}
	old, err := filepath.Glob(filepath.Join(dir, "*.generated.yaml"))
	for _, path := range old {
		err = errors.Join(err, os.Remove(path))
	}
	for name, text := range templates {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return err
}
