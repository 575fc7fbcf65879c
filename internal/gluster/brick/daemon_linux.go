package brick

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

const stopPatience = 10 * time.Second

// daemon is one Gluster process that follows its volfile.
type daemon struct {
	program, volfile string
	args             []string
	// heed, if set, gets each message that the process logs.
	heed func(message []byte)

	process *os.Process
	// ended is closed once the process is gone.
	ended  chan struct{}
	loaded []byte
}

// keep starts the process unless it runs, and has it reload a volfile that changed.
func (d *daemon) keep() error {
	text, err := os.ReadFile(d.volfile)
	if err != nil {
		return err
	}
	if !d.running() {
		d.loaded = text
		return d.start()
	}
	if bytes.Equal(text, d.loaded) {
		return nil
	}
	slog.Info("reloading", "volfile", d.volfile)
	d.loaded = text
	return d.process.Signal(syscall.SIGHUP)
}

func (d *daemon) start() error {
	cmd := exec.Command(d.program, append([]string{"--no-daemon", "--log-file=-", "--volfile=" + d.volfile}, d.args...)...)
	messages, log, err := messagePipe()
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		_ = messages.Close() // nothing was written
		return fmt.Errorf("start %s: %w", d.program, err)
	}
	ended := make(chan struct{})
	d.process, d.ended = cmd.Process, ended
	go func() {
		defer messages.Close()
		relayMessages(messages, volfile.Redact(os.Stderr), d.heed)
		slog.Info("a process ended", "program", d.program, "how", cmd.Wait())
		close(ended)
	}()
	return nil
}

func (d *daemon) running() bool {
	select {
	case <-d.ended:
		return false
	default:
		return d.process != nil
	}
}

func (d *daemon) stop() {
	if !d.running() {
		return
	}
	// Either signal fails only if the process has just ended.
	_ = d.process.Signal(syscall.SIGTERM)
	select {
	case <-d.ended:
	case <-time.After(stopPatience):
		_ = d.process.Kill()
		<-d.ended
	}
}
