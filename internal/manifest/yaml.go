package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

func readYAML(source string, data []byte) ([]Document, error) {
	if err := checkYAMLSize(data); err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	c := converter{source: source}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	empty := true
	for {
		var root yaml.Node
		switch err := decoder.Decode(&root); {
		case errors.Is(err, io.EOF) && empty:
			return nil, fmt.Errorf("%s: holds no document", source)
		case errors.Is(err, io.EOF):
			return c.documents, nil
		case err != nil:
			return nil, syntaxError(source, err)
		}
		items := root.Content
		switch top := items[0]; {
		case top.Tag == "!!null":
			continue
		case top.Kind == yaml.SequenceNode:
			items = top.Content
		}
		empty = false
		for _, item := range items {
			if err := c.add(item); err != nil {
				return nil, err
			}
		}
	}
}

func syntaxError(source string, err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.Contains(message, "mapping values are not allowed") || strings.Contains(message, "expected alphabetic or numeric") {
		message += "; check the indentation, and quote values such as '2T:' and '*'"
	}
	if strings.Contains(message, "cannot start any token") {
		message += "; indent with spaces and not tabs, and remove any ``` lines"
	}
	return fmt.Errorf("%s: not valid YAML or JSON: %s", source, message)
}

// converter turns the documents of one file into JSON, within the file's limits.
type converter struct {
	source    string
	documents []Document
	out       []byte // every document so far
	aliased   int
}

func (c *converter) add(node *yaml.Node) error {
	if len(c.documents) == MaxDocuments {
		return c.fail(node, errTooManyDocuments)
	}
	start := len(c.out)
	if err := c.value(node, position{}); err != nil {
		return err
	}
	c.documents = append(c.documents, Document{Source: c.source, Line: node.Line, JSON: bytes.Clone(c.out[start:])})
	return nil
}

// position is how a value was reached.
type position struct {
	depth   int
	inAlias bool
}

// enter resolves an alias and charges the node to the limits.
func (c *converter) enter(node *yaml.Node, at position) (*yaml.Node, position, error) {
	if node.Kind == yaml.AliasNode {
		node, at.inAlias = node.Alias, true
	}
	if node.Kind != yaml.ScalarNode {
		at.depth++
	}
	if at.inAlias {
		c.aliased++
	}
	switch {
	case at.depth > MaxDepth:
		return nil, at, c.fail(node, errTooDeep)
	case c.aliased > MaxAliased || len(c.out) > MaxBytes:
		return nil, at, c.fail(node, fmt.Errorf("aliases expand past the limit of %d values or %d MiB", MaxAliased, MaxBytes>>20))
	}
	return node, at, nil
}

func (c *converter) fail(node *yaml.Node, err error) error {
	return Document{Source: c.source, Line: node.Line}.Wrap(err)
}

func (c *converter) value(node *yaml.Node, at position) error {
	node, at, err := c.enter(node, at)
	if err != nil {
		return err
	}
	switch node.Kind {
	case yaml.MappingNode:
		c.out = append(c.out, '{')
		err = c.pairs(node, at, map[string]bool{})
		c.out = append(bytes.TrimSuffix(c.out, []byte(",")), '}')
	case yaml.SequenceNode:
		c.out = append(c.out, '[')
		for _, item := range node.Content {
			if err := c.value(item, at); err != nil {
				return err
			}
			c.out = append(c.out, ',')
		}
		c.out = append(bytes.TrimSuffix(c.out, []byte(",")), ']')
	default:
		err = c.scalar(node)
	}
	return err
}

// pairs writes a mapping's own keys, then those it merges with "<<", leaving out any already written.
func (c *converter) pairs(node *yaml.Node, at position, written map[string]bool) error {
	var merged []*yaml.Node
	own := map[string]bool{}
	for i := 0; i < len(node.Content); i += 2 {
		key, _, err := c.enter(node.Content[i], at)
		value := node.Content[i+1]
		switch {
		case err != nil:
			return err
		case key.Kind != yaml.ScalarNode:
			return c.fail(key, errors.New("a key must be text; is a template left unfilled?"))
		case own[key.Value]:
			return c.fail(key, duplicateKey(key.Value))
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = value.Content
		case key.Tag == "!!merge":
			merged = []*yaml.Node{value}
		case !written[key.Value]:
			written[key.Value] = true
			if err := c.pair(key, value, at); err != nil {
				return err
			}
		}
		own[key.Value] = true
	}
	return c.merge(merged, at, written)
}

func (c *converter) pair(key, value *yaml.Node, at position) error {
	if err := c.write(key, key.Value); err != nil {
		return err
	}
	c.out = append(c.out, ':')
	err := c.value(value, at)
	c.out = append(c.out, ',')
	return err
}

func (c *converter) merge(sources []*yaml.Node, at position, written map[string]bool) error {
	for _, source := range sources {
		source, at, err := c.enter(source, at)
		if err != nil {
			return err
		}
		if source.Kind != yaml.MappingNode {
			return c.fail(source, errors.New("only a mapping can be merged with <<"))
		}
		if err := c.pairs(source, at, written); err != nil {
			return err
		}
	}
	return nil
}

// oldBooleans are those of YAML 1.1, which both Ceph and kubectl read.
var oldBooleans = map[string]bool{
	"yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

func (c *converter) scalar(node *yaml.Node) error {
	if value, ok := oldBooleans[node.Value]; ok && node.Style == 0 {
		return c.write(node, value)
	}
	switch node.Tag {
	case "!!str", "!!timestamp":
		return c.write(node, node.Value)
	case "!!null", "!!bool", "!!int", "!!float":
		var value any
		if err := node.Decode(&value); err != nil {
			return c.fail(node, err)
		}
		return c.write(node, value)
	}
	return c.fail(node, fmt.Errorf("the tag %.40q is not supported; quote the value if it is text", node.Tag))
}

func (c *converter) write(node *yaml.Node, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return c.fail(node, fmt.Errorf("%s is not a usable number", node.Value))
	}
	c.out = append(c.out, data...)
	return nil
}
