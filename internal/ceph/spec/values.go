package spec

import (
	"encoding/json"
	"errors"
	"fmt"
)

// Scalar is text, a number or a boolean. Ceph exports such a value with the type it came with.
type Scalar struct {
	text string
	bare bool // a number or a boolean
}

// Text makes a Scalar of text.
func Text(s string) Scalar { return Scalar{text: s} }

// String is the value without quotes.
func (s Scalar) String() string { return s.text }

// IsZero tells whether the value is absent or empty.
func (s Scalar) IsZero() bool { return s.text == "" }

// MarshalJSON implements json.Marshaler.
func (s Scalar) MarshalJSON() ([]byte, error) {
	if s.bare {
		return []byte(s.text), nil
	}
	return json.Marshal(s.text)
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Scalar) UnmarshalJSON(data []byte) error {
	*s = Scalar{}
	switch {
	case isText(data) || isNull(data):
		return json.Unmarshal(data, &s.text)
	case data[0] == '{' || data[0] == '[':
		return fmt.Errorf("must be a single value, not %s", describe(data))
	}
	*s = Scalar{text: string(data), bare: true}
	return nil
}

// Argument is an extra argument for a container or a daemon.
type Argument struct {
	Argument string `json:"argument"`
	// Split makes spaces separate several arguments.
	Split bool `json:"split"`

	plain bool
}

// MarshalJSON writes the argument in the form it came in.
func (a Argument) MarshalJSON() ([]byte, error) {
	if a.plain {
		return json.Marshal(a.Argument)
	}
	type mapping Argument
	return json.Marshal(mapping(a))
}

// UnmarshalJSON reads text or a mapping.
func (a *Argument) UnmarshalJSON(data []byte) error {
	if isText(data) {
		a.Split, a.plain = true, true
		return json.Unmarshal(data, &a.Argument)
	}
	return decodeObject(data, a, "argument")
}

// CustomConfig is a file to mount into a daemon's container.
type CustomConfig struct {
	Content   string `json:"content"`
	MountPath string `json:"mount_path"`
}

// UnmarshalJSON implements json.Unmarshaler.
func (c *CustomConfig) UnmarshalJSON(data []byte) error {
	return decodeObject(data, c, "content", "mount_path")
}

// Certificate is PEM text, given whole or as a list of lines.
type Certificate struct {
	Whole string
	Lines []string
}

// IsZero tells whether no certificate is given.
func (c Certificate) IsZero() bool { return c.Whole == "" && len(c.Lines) == 0 }

// MarshalJSON writes the certificate in the form it came in.
func (c Certificate) MarshalJSON() ([]byte, error) {
	if len(c.Lines) > 0 {
		return json.Marshal(c.Lines)
	}
	return json.Marshal(c.Whole)
}

// UnmarshalJSON never quotes the value in an error, as it holds a private key.
func (c *Certificate) UnmarshalJSON(data []byte) error {
	*c = Certificate{}
	if json.Unmarshal(data, &c.Whole) != nil && json.Unmarshal(data, &c.Lines) != nil {
		return errors.New("must be PEM text, or a list of its lines")
	}
	return nil
}
