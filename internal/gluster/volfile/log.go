package volfile

import (
	"bytes"
	"io"
	"regexp"
)

var passwordOption = regexp.MustCompile(`(option \S*password) \S+`)

// Redact returns a writer for a Gluster process's log that hides the pool's
// password, which each process prints along with its graph.
func Redact(log io.Writer) io.Writer { return &redactor{log: log} }

type redactor struct {
	log io.Writer
	// partial is the start of a line whose end has not come yet.
	partial []byte
}

func (r *redactor) Write(text []byte) (int, error) {
	r.partial = append(r.partial, text...)
	end := bytes.LastIndexByte(r.partial, '\n') + 1
	_, err := r.log.Write(passwordOption.ReplaceAll(r.partial[:end], []byte("$1 (hidden)")))
	r.partial = r.partial[end:]
	return len(text), err
}
