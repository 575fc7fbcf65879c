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
	if values := countJSON(data); values > MaxDocuments {
		return nil, fmt.Errorf("%s: %w", source, errTooManyDocuments)
	} else if values > 0 {
		read = readJSON
	}
	documents, err := read(source, data)
	if err != nil {
		return nil, err
	}
	if documents, err = unwrapLists(documents); err != nil {
		return nil, err
	}
	for _, document := range documents {
		if err := document.checkSize(); err != nil {
			return nil, err
		}
	}
	return documents, nil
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
		if len(all)+len(list.Items) > MaxDocuments {
			return nil, document.Wrap(errTooManyDocuments)
		}
		for _, item := range list.Items {
			all = append(all, Document{Source: document.Source, Line: document.Line, JSON: item})
		}
	}
	return all, nil
}

// countJSON counts the JSON values in a row, as jq writes them, until there are too many. Any other text has none.
func countJSON(data []byte) (values int) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	for ; values <= MaxDocuments; values++ {
		var first firstByte
		if err := decoder.Decode(&first); errors.Is(err, io.EOF) {
			break
		} else if err != nil || first != '{' && first != '[' {
			return 0
		}
	}
	return values
}

// firstByte keeps no more of a value, which may be the whole file.
type firstByte byte

func (b *firstByte) UnmarshalJSON(data []byte) error {
	*b = firstByte(data[0])
	return nil
}

func duplicateKey(key string) error {
	return fmt.Errorf("the key %.80q appears twice; remove one, or put --- between two documents", key)
}
