// Package manifest reads the YAML and JSON files that users give to Stowage.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of one file. Past them it is refused.
const (
	// MaxBytes bounds a file, and also what its aliases expand to.
	MaxBytes = 64 << 20
	// MaxYAMLBytes is lower, since YAML takes far more memory to parse than JSON.
	MaxYAMLBytes = 8 << 20
	// MaxDepth bounds the nesting of lists and mappings.
	MaxDepth = 64
	// MaxAliased bounds the number of values that aliases repeat.
	MaxAliased = 100_000
)

// Stdin is the file name that stands for standard input.
const Stdin = "-"

// Document is one document of a file, or one item of a document that is a list.
type Document struct {
	// Source is the file's name.
	Source string
	// Line is where the document starts, counting from 1.
	Line int
	// JSON is its content, with keys in the order written.
	JSON json.RawMessage
}

// String says where the document is, such as "specs.yaml:12".
func (d Document) String() string { return fmt.Sprintf("%s:%d", d.Source, d.Line) }

// Wrap puts the document's place before an error, if there is one.
func (d Document) Wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", d, err)
}

// Kind returns the apiVersion and kind of a Kubernetes object. A Ceph spec has neither.
func (d Document) Kind() (apiVersion, kind string) {
	var header struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
	}
	if json.Unmarshal(d.JSON, &header) != nil {
		return "", ""
	}
	return header.APIVersion, header.Kind
}

// ReadFiles reads the documents of every file, in order. An empty file is an error; an empty list is not.
func ReadFiles(stdin io.Reader, paths ...string) ([]Document, error) {
	var all []Document
	for i, path := range paths {
		if path == Stdin && slices.Contains(paths[:i], Stdin) {
			return nil, errors.New("standard input can be read only once")
		}
		documents, err := readFile(stdin, path)
		if err != nil {
			return nil, err
		}
		all = append(all, documents...)
	}
	return all, nil
}

func readFile(stdin io.Reader, path string) ([]Document, error) {
	if path == Stdin {
		return Read("standard input", stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Read(path, file)
}

// Read reads every document from r, which errors call source.
func Read(source string, r io.Reader) ([]Document, error) {
	text := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(text, MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB; split it", source, MaxBytes>>20)
	}
	// JSON is not quite YAML: it may have tabs anywhere, "\/" and surrogate pairs.
	read := readYAML
	if isJSON(data) {
		read = readJSON
	}
	documents, err := read(source, data)
	if err != nil {
		return nil, err
	}
	return unwrapLists(documents)
}

// unwrapLists puts the items of a List, as kubectl prints several objects, in its place. They keep its line.
func unwrapLists(documents []Document) ([]Document, error) {
	var all []Document
	for _, document := range documents {
		if apiVersion, kind := document.Kind(); apiVersion != "v1" || kind != "List" {
			all = append(all, document)
			continue
		}
		var list struct {
			Items []json.RawMessage `json:"items"`
		}
		if json.Unmarshal(document.JSON, &list) != nil {
			return nil, document.Wrap(errors.New("the items of a List must be a list"))
		}
		for _, item := range list.Items {
			all = append(all, Document{Source: document.Source, Line: document.Line, JSON: item})
		}
	}
	return all, nil
}

// isJSON tells whether data is one JSON value or several in a row, as jq writes them.
func isJSON(data []byte) bool {
	decoder := json.NewDecoder(bytes.NewReader(data))
	for values := 0; ; values++ {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil || value[0] != '{' && value[0] != '[' {
			return errors.Is(err, io.EOF) && values > 0
		}
	}
}

var errTooDeep = fmt.Errorf("nested deeper than the limit of %d levels", MaxDepth)

func duplicateKey(key string) error {
	return fmt.Errorf("the key %.80q appears twice; remove one, or put --- between two documents", key)
}
