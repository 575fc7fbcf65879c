package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"
)

// readJSON splits data, which is known to be well-formed.
func readJSON(source string, data []byte) ([]Document, error) {
	if !utf8.Valid(data) {
		return nil, fmt.Errorf("%s: not UTF-8 text; save it as UTF-8", source)
	}
	if countValues(data) > MaxValues {
		return nil, fmt.Errorf("%s: %w", source, errTooManyValues)
	}
	if offset, err := checkJSON(data); err != nil {
		return nil, Document{Source: source, Line: 1 + bytes.Count(data[:offset], newline)}.Wrap(err)
	}
	var documents []Document
	decoder := json.NewDecoder(bytes.NewReader(data))
	line, counted := 1, 0
	next := func() error {
		if len(documents) == MaxDocuments {
			return errTooManyDocuments
		}
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		start := int(decoder.InputOffset()) - len(value)
		line, counted = line+bytes.Count(data[counted:start], newline), start
		documents = append(documents, Document{Source: source, Line: line, JSON: value})
		return nil
	}
	for decoder.More() {
		var err error
		if data[decoder.InputOffset()] == '[' {
			err = eachItem(decoder, next)
		} else {
			err = next()
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
	}
	return documents, nil
}

var newline = []byte("\n")

func eachItem(decoder *json.Decoder, read func() error) error {
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		err = read()
	}
	if err == nil {
		_, err = decoder.Token()
	}
	return err
}

// checkJSON looks for what encoding/json lets pass: a repeated key, and deep nesting.
func checkJSON(data []byte) (offset int, err error) {
	var open []map[string]bool // the keys of each open mapping or list
	var lastText []byte
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '{', '[':
			if open = append(open, map[string]bool{}); len(open) > MaxDepth {
				return i, errTooDeep
			}
		case '}', ']':
			open = open[:len(open)-1]
		case '"':
			start := i
			i = textEnd(data, start)
			lastText = data[start : i+1]
		case ':':
			var key string
			if err := json.Unmarshal(lastText, &key); err != nil {
				return i, err
			}
			keys := open[len(open)-1]
			if keys[key] {
				return i, duplicateKey(key)
			}
			keys[key] = true
		}
	}
	return 0, nil
}
