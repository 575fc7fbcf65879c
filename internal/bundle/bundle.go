// Package bundle writes a support archive. It reads no Secret, and everything that it stores has been through redact.
package bundle

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"path"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/bundle/redact"
	"github.com/stowage-dev/stowage/internal/doctor"
)

const (
	// Folder holds all of the archive's files.
	Folder = "stowage-bundle"
	// IndexFile has an Index.
	IndexFile = "index.json"
)

// Options say which cluster to describe, and how much of its logs to take.
type Options struct {
	Config *rest.Config
	Client client.Reader
	// State is doctor's look at the same cluster, which says where Stowage and Rook are.
	State    *doctor.State
	LogLines int64
	LogPods  int
}

// Index says what an archive is of, and what it lacks.
type Index struct {
	Created  time.Time       `json:"created"`
	Versions doctor.Versions `json:"versions"`
	LeftOut  []Gap           `json:"left_out"`
}

// Gap is something that the archive should have had.
type Gap struct {
	What string `json:"what"`
	Why  string `json:"why"`
}

type archive struct {
	Options
	tar  *tar.Writer
	gaps []Gap
	// err is the first failure to write, after which nothing more is written.
	err error
}

// Write writes a gzipped tar. It goes on past what it cannot read, and returns that.
func Write(ctx context.Context, w io.Writer, options Options) ([]Gap, error) {
	packed := gzip.NewWriter(w)
	a := &archive{Options: options, tar: tar.NewWriter(packed), gaps: []Gap{}}
	report := doctor.Diagnose(a.State)
	a.addJSON("doctor.json", report)
	a.addLogs(ctx, a.addObjects(ctx))
	a.addJSON(IndexFile, Index{a.State.Now.UTC(), report.Versions, a.gaps})
	if err := errors.Join(ctx.Err(), a.err); err != nil {
		return nil, err
	}
	return a.gaps, errors.Join(a.tar.Close(), packed.Close())
}

func (a *archive) leaveOut(what string, why error) {
	if why != nil {
		a.gaps = append(a.gaps, Gap{what, redact.Text(why.Error())})
	}
}

// add takes content that has been redacted.
func (a *archive) add(name string, content []byte) {
	if a.err != nil {
		return
	}
	header := &tar.Header{Name: path.Join(Folder, name), Mode: 0o600, Size: int64(len(content)), ModTime: a.State.Now.Truncate(time.Second)}
	if a.err = a.tar.WriteHeader(header); a.err == nil {
		_, a.err = a.tar.Write(content)
	}
}

func (a *archive) addJSON(name string, value any) {
	var tree any
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, &tree)
	}
	if err == nil {
		text, err = json.MarshalIndent(redact.Value(tree), "", "  ")
	}
	if a.err = errors.Join(a.err, err); err == nil {
		a.add(name, append(text, '\n'))
	}
}
