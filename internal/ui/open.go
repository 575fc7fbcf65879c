package ui

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
)

// Open shows the page in the user's browser. Any user can read a program's arguments, so the browser is
// given a file that only this one can read, and that leads on to the page with its key. Call remove when done.
func (s *Server) Open() (remove func(), err error) {
	file, err := os.CreateTemp("", "stowage-ui-*.html")
	if err != nil {
		return func() {}, err
	}
	remove = func() { _ = os.Remove(file.Name()) }
	defer file.Close()
	if _, err := fmt.Fprintf(file, `<!doctype html><title>Stowage</title><meta http-equiv="refresh" content="0;url=%s#key=%s">`, s.URL, s.Key); err != nil {
		return remove, err
	}
	command := opener(file.Name())
	if err := command.Start(); err != nil {
		return remove, err
	}
	// Some openers last as long as the browser.
	go func() { _ = command.Wait() }()
	return remove, nil
}

func opener(path string) *exec.Cmd {
	switch runtime.GOOS {
	case "darwin":
		return exec.Command("open", path)
	case "windows":
		return exec.Command("rundll32", "url.dll,FileProtocolHandler", path)
	}
	return exec.Command("xdg-open", path)
}
