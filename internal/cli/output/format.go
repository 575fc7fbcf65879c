// Package output prints for people and for programs.
package output

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/spf13/pflag"
	"sigs.k8s.io/yaml"

	"github.com/stowage-dev/stowage/internal/printable"
)

// Format is the value of -o and of Ceph's --format. The zero value is a plain table.
type Format string

// The formats.
const (
	Plain      Format = ""
	Wide       Format = "wide"
	JSON       Format = "json"
	JSONPretty Format = "json-pretty"
	YAML       Format = "yaml"
)

// AddFlags declares -o and --format, which mean the same.
func (f *Format) AddFlags(flags *pflag.FlagSet) {
	flags.VarP(f, "output", "o", "plain, wide, json, json-pretty or yaml")
	flags.Var(f, "format", "Ceph's name for --output")
}

// Set implements pflag.Value.
func (f *Format) Set(text string) error {
	switch format := Format(text); format {
	case "plain":
		*f = Plain
	case Wide, JSON, JSONPretty, YAML:
		*f = format
	default:
		return errors.New("use plain, wide, json, json-pretty or yaml")
	}
	return nil
}

func (f *Format) String() string { return string(*f) }

// Type implements pflag.Value.
func (*Format) Type() string { return "format" }

// Structured tells whether the format is for programs.
func (f *Format) Structured() bool { return *f != Plain && *f != Wide }

// Separator goes between two listings of one watch.
func (f *Format) Separator() string {
	switch *f {
	case YAML:
		return "---\n"
	case JSON, JSONPretty:
		return ""
	default:
		return "\n"
	}
}

// Encode writes a value in a structured format.
func (f *Format) Encode(w io.Writer, value any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if *f == JSONPretty {
		encoder.SetIndent("", "  ")
	}
	err := encoder.Encode(value)
	text := printable.JSON(encoded.Bytes())
	if err == nil && *f == YAML {
		text, err = yaml.JSONToYAML(text)
	}
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}
