package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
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
	// MaxValues bounds the entries of all lists and mappings. Two bytes of text can cost hundreds once decoded.
	MaxValues = 2_000_000
	// MaxYAMLMarks bounds the characters that can start a value, since YAML's parser builds its whole tree unchecked.
	MaxYAMLMarks = 1_000_000
	// MaxDocuments is twice the number of nodes that Kubernetes allows.
	MaxDocuments = 10_000
)

// The limits of one document, which are above those of an object in Kubernetes.
const (
	MaxDocumentBytes  = 4 << 20
	MaxDocumentValues = 200_000
)

const yamlMarks = ",:-?[{"

var (
	errTooDeep          = fmt.Errorf("nested deeper than the limit of %d levels", MaxDepth)
	errTooManyValues    = fmt.Errorf("more values than the limit of %d; split the file", MaxValues)
	errTooManyDocuments = fmt.Errorf("more documents than the limit of %d; split the file", MaxDocuments)
)

func checkYAMLSize(data []byte) error {
	if len(data) > MaxYAMLBytes {
		return fmt.Errorf("not valid JSON, and larger than the limit of %d MiB for YAML; split it", MaxYAMLBytes>>20)
	}
	marks := 0
	for _, mark := range []byte(yamlMarks) {
		marks += bytes.Count(data, []byte{mark})
	}
	if marks > MaxYAMLMarks {
		return fmt.Errorf("more of the marks %s than the limit of %d for YAML; split it, or give JSON", yamlMarks, MaxYAMLMarks)
	}
	return nil
}

func (d Document) checkSize() error {
	switch {
	case len(d.JSON) > MaxDocumentBytes:
		return d.Wrap(fmt.Errorf("this document is larger than the limit of %d MiB", MaxDocumentBytes>>20))
	case countValues(d.JSON) > MaxDocumentValues:
		return d.Wrap(fmt.Errorf("this document has more values than the limit of %d", MaxDocumentValues))
	}
	return nil
}

// countValues counts the entries of the lists and mappings in well-formed JSON, and one for each that is empty.
func countValues(data []byte) (count int) {
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '{', '[', ',':
			count++
		case '"':
			i = textEnd(data, i)
		}
	}
	return count
}

// textEnd finds the quote that closes the one at start.
func textEnd(data []byte, start int) int {
	i := start + 1
	for ; data[i] != '"'; i++ {
		if data[i] == '\\' {
			i++
		}
	}
	return i
}

// longExponent is in no usable quantity. Kubernetes' parser would work out all its digits.
var longExponent = regexp.MustCompile(`[eE][-+]?\d{4}`)

const maxQuantity = 64

// checkQuantities looks at spec.resources, the one place where our kinds have any.
func (d Document) checkQuantities() error {
	var object struct {
		Spec struct {
			Resources struct{ Limits, Requests map[string]any }
		}
	}
	_ = json.Unmarshal(d.JSON, &object) // Decode reports what does not fit
	for _, list := range []map[string]any{object.Spec.Resources.Limits, object.Spec.Resources.Requests} {
		for name, value := range list {
			if text, _ := value.(string); len(text) > maxQuantity || longExponent.MatchString(text) {
				return fmt.Errorf("resources: %.80q is past the limit of %d characters or of 3 digits in an exponent; write a quantity such as 250m or 1Gi", name, maxQuantity)
			}
		}
	}
	return nil
}
