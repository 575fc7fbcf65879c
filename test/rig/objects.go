//go:build linux

package rig

import (
	"bytes"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

//go:embed files/objects.py
var objectsProgram string

// Objects are random objects whose writes Ceph has acknowledged.
type Objects struct {
	Pool string
	// Sums holds each object's SHA-256, by name.
	Sums map[string]string

	prefix string
}

func (r *Rig) objects(ctx context.Context, verb string, o Objects, args ...string) *exec.Cmd {
	return r.Toolbox(ctx, append([]string{"python3", "-c", objectsProgram, verb, o.Pool, o.prefix}, args...)...)
}

// NewObjects returns an empty set, whose names no other set has.
func NewObjects(pool string) Objects {
	return Objects{Pool: pool, Sums: map[string]string{}, prefix: rand.Text()[:8] + "-"}
}

// Writer is a program for the toolbox that adds 16 KiB to the set after each pause, until its standard
// input ends. It prints "NAME SHA256" for each acknowledged object. Each run needs a series of its own.
func (o Objects) Writer(series string, pause time.Duration) []string {
	return []string{"python3", "-c", objectsProgram, "write", o.Pool, o.prefix + series, strconv.Itoa(16 << 10), strconv.Itoa(math.MaxInt32), fmt.Sprint(pause.Seconds())}
}

// WriteObjects writes count objects of size bytes.
func (r *Rig) WriteObjects(ctx context.Context, pool string, count, size int) (Objects, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	written := NewObjects(pool)
	out, err := Output(r.objects(ctx, "write", written, strconv.Itoa(size), strconv.Itoa(count), "0"))
	written.Sums = parseSums(out)
	return written, err
}

// KeepWriting starts a client that writes 16 KiB five times a second, until stop is called.
func (r *Rig) KeepWriting(ctx context.Context, pool string) (stop func() (Objects, error), err error) {
	written := NewObjects(pool)
	ctx, cancel := context.WithCancel(ctx)
	cmd := r.Toolbox(ctx, written.Writer("", 200*time.Millisecond)...)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	stdin, err := cmd.StdinPipe()
	if err = errors.Join(err, cmd.Start()); err != nil {
		cancel()
		return nil, err
	}
	return func() (Objects, error) {
		defer cancel()
		defer time.AfterFunc(Patience, cancel).Stop()
		if err := errors.Join(stdin.Close(), cmd.Wait()); err != nil {
			return written, fmt.Errorf("the writing client: %w: %s", err, &stderr)
		}
		written.Sums = parseSums(stdout.String())
		return written, nil
	}, nil
}

// Verify reads the objects back, and fails unless there are some and every checksum holds.
func (r *Rig) Verify(ctx context.Context, written Objects) error {
	if len(written.Sums) == 0 {
		return errors.New("no object was written")
	}
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	out, err := Output(r.objects(ctx, "read", written))
	if err != nil {
		return err
	}
	read := parseSums(out)
	for name, sum := range written.Sums {
		if read[name] != sum {
			return fmt.Errorf("object %s of pool %s was written with SHA-256 %s, and reads back as %q", name, written.Pool, sum, read[name])
		}
	}
	return nil
}

func parseSums(lines string) map[string]string {
	sums := map[string]string{}
	for line := range strings.Lines(lines) {
		name, sum, _ := strings.Cut(strings.TrimSpace(line), " ")
		sums[name] = sum
	}
	return sums
}
