package document

import (
	"fmt"
	"strings"

	"github.com/tailscale/hujson"
)

func (d *Document) readJSON() error {
	// The parser recurses without a bound of its own.
	depth := 0
	for offset, r := range d.Text {
		switch r {
		case '{', '[':
			depth++
		case '}', ']':
			depth = max(depth-1, 0)
		}
		if depth > 10*maxDepth {
			return d.errorAt(offset, "values are nested too deeply")
		}
	}
	value, err := hujson.Parse([]byte(d.Text + "\n")) // a last comment needs its line end
	if err != nil {
		return d.jsonError(err)
	}
	d.JSON = true
	d.Root, err = d.fromJSON(value)
	return err
}

func (d *Document) jsonError(err error) error {
	var line, column int
	if _, scanErr := fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &line, &column); scanErr != nil {
		return d.syntaxError(0, "JSON", err.Error())
	}
	offset := len(d.Text)
	if line <= len(d.lineStarts) {
		offset = min(d.lineStarts[line-1]+column-1, offset)
	}
	return d.syntaxError(offset, "JSON", strings.SplitN(err.Error(), ": ", 3)[2])
}

func (d *Document) fromJSON(value hujson.Value) (*Node, error) {
	n := &Node{Start: value.StartOffset, End: value.EndOffset, Inline: true}
	switch v := value.Value.(type) {
	case *hujson.Object:
		n.Kind = Map
		for _, member := range v.Members {
			key, err := d.fromJSON(member.Name)
			if err != nil {
				return nil, err
			}
			child, err := d.fromJSON(member.Value)
			if err != nil {
				return nil, err
			}
			n.Fields = append(n.Fields, Field{Key: key, Value: child})
		}
		return n, d.checkKeysDiffer(n.Fields)
	case *hujson.Array:
		n.Kind = List
		for _, element := range v.Elements {
			child, err := d.fromJSON(element)
			if err != nil {
				return nil, err
			}
			n.Items = append(n.Items, child)
		}
	case hujson.Literal:
		switch v.Kind() {
		case '"':
			n.Kind = String
			n.Text = v.String()
		case '0':
			n.Kind = Number
			n.Text = string(v)
		case 't', 'f':
			n.Kind = Bool
			n.Text = string(v)
		}
	}
	return n, nil
}
