package agents

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const (
	byteOrderMark = "\ufeff"
	blank         = " \t\r\n"
)

// A document is a JSON object as someone saved it, comments and all. It is
// changed by cutting and pasting text, so every other byte stays as it is.
type document struct {
	text string
	// root is stale after any change.
	root hujson.Value
}

func parseDocument(data []byte) (*document, error) {
	text := string(data)
	if strings.Trim(strings.TrimPrefix(text, byteOrderMark), blank) == "" {
		text = strings.TrimRight(text, blank) + "{}\n"
	}
	d := new(document)
	return d, d.set(text)
}

func (d *document) set(text string) error {
	// Blanks in place of the mark keep the offsets right.
	plain := text
	if rest, ok := strings.CutPrefix(text, byteOrderMark); ok {
		plain = strings.Repeat(" ", len(byteOrderMark)) + rest
	}
	root, err := hujson.Parse([]byte(plain + "\n"))
	if err != nil {
		return fmt.Errorf("it is not JSON (%s)", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	if root.Value.Kind() != '{' {
		return errors.New("it is not a JSON object")
	}
	d.text, d.root = text, root
	return nil
}

// An item is a member of an object or an element of an array.
type item struct {
	name  string
	start int
	value *hujson.Value
}

// items returns nothing for nil, or for a value that is not of the given kind.
func items(v *hujson.Value, kind hujson.Kind) []item {
	if v == nil || v.Value.Kind() != kind {
		return nil
	}
	var list []item
	switch inner := v.Value.(type) {
	case *hujson.Object:
		for i := range inner.Members {
			m := &inner.Members[i]
			list = append(list, item{textOf(&m.Name), m.Name.StartOffset, &m.Value})
		}
	case *hujson.Array:
		for i := range inner.Elements {
			list = append(list, item{"", inner.Elements[i].StartOffset, &inner.Elements[i]})
		}
	}
	return list
}

// member takes the last of that name, as the agents do, or returns nil.
func member(object *hujson.Value, name string) *hujson.Value {
	for _, it := range slices.Backward(items(object, '{')) {
		if it.name == name {
			return it.value
		}
	}
	return nil
}

func textOf(v *hujson.Value) string {
	if v == nil {
		return ""
	}
	text, _ := v.Value.(hujson.Literal)
	return text.String()
}

// comma returns the offset of the comma after an item, or -1.
func (d *document) comma(it item) int {
	at := it.value.EndOffset + len(it.value.AfterExtra)
	if d.text[at] == ',' {
		return at
	}
	return -1
}

func (d *document) replace(v *hujson.Value, text string) error {
	return d.set(d.text[:v.StartOffset] + text + d.text[v.EndOffset:])
}

// add appends value to the array that keys lead to, making what is missing.
func (d *document) add(keys []string, value string) error {
	at := &d.root
	for depth, key := range keys {
		next, kind, inner := member(at, key), hujson.Kind('['), "["+value+"]"
		for _, key := range slices.Backward(keys[depth+1:]) {
			kind, inner = '{', "{"+literal(key)+":"+inner+"}"
		}
		switch {
		case next == nil:
			return d.append(at, literal(key)+": ", inner)
		case next.Value.Kind() == 'n':
			return d.replace(next, inner)
		case next.Value.Kind() != kind:
			return fmt.Errorf("%q does not begin with %c", key, kind)
		}
		at = next
	}
	return d.append(at, "", value)
}

// append puts label and value last in an object or array, laid out as its
// neighbours are.
func (d *document) append(into *hujson.Value, label, value string) error {
	list := items(into, into.Value.Kind())
	end := len(strings.TrimRight(d.text[:into.EndOffset-1], blank))
	head, tail := d.text[:end], d.text[end:]
	oneLine := !strings.Contains(d.text[into.StartOffset:into.EndOffset], "\n")
	newline := "\n"
	if strings.Contains(d.text, "\r\n") {
		newline = "\r\n"
	}
	unit := "  "
	if top := items(&d.root, '{'); len(top) > 0 {
		unit = cmp.Or(d.indent(top[0].start), unit)
	}
	margin, trailing := newline+d.indent(into.StartOffset)+unit, ""
	if len(list) > 0 {
		last := list[len(list)-1]
		margin = newline + d.indent(last.start)
		if d.comma(last) >= 0 {
			trailing = ","
		} else {
			head = head[:last.value.EndOffset] + "," + head[last.value.EndOffset:]
		}
		if oneLine {
			return d.set(head + " " + label + value + trailing + tail)
		}
	} else if oneLine {
		tail = newline + d.indent(into.StartOffset) + strings.TrimLeft(tail, blank)
	}
	var laidOut bytes.Buffer
	if err := json.Indent(&laidOut, []byte(value), "", unit); err != nil {
		return err
	}
	return d.set(head + margin + label + strings.ReplaceAll(laidOut.String(), "\n", margin) + trailing + tail)
}

// indent returns the blanks at the start of the line that offset is on.
func (d *document) indent(offset int) string {
	line := d.text[strings.LastIndexByte(d.text[:offset], '\n')+1 : offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// remove takes value out of the object or array that holds it.
func (d *document) remove(from, value *hujson.Value) error {
	list := items(from, from.Value.Kind())
	i := slices.IndexFunc(list, func(it item) bool { return it.value == value })
	head, tail := d.text[:list[i].start], d.text[value.EndOffset:]
	if at := d.comma(list[i]); at >= 0 {
		tail = d.text[value.EndOffset:at] + d.text[at+1:]
	} else if i > 0 {
		at = d.comma(list[i-1])
		head = head[:at] + head[at+1:]
	}
	// The line break before it may end a comment, so it goes only if another follows.
	trimmed := strings.TrimRight(head, blank)
	breakBefore := strings.Contains(head[len(trimmed):], "\n")
	breakAfter := strings.HasPrefix(strings.TrimLeft(tail, " \t\r"), "\n")
	if !breakBefore || breakAfter {
		head = trimmed
	}
	// If only blanks are left between the brackets, they go too.
	rest := strings.TrimLeft(tail, blank)
	endsAtOpening := len(head) == from.StartOffset+1
	startsAtClosing := len(rest) == len(d.text)-from.EndOffset+1
	if endsAtOpening && startsAtClosing {
		tail = rest
	}
	return d.set(head + tail)
}

// holdsOnly reports whether an object or array has one item and no comment.
func (d *document) holdsOnly(v *hujson.Value) bool {
	list := items(v, v.Value.Kind())
	return len(list) == 1 &&
		strings.Trim(d.text[v.StartOffset+1:list[0].start]+d.text[list[0].value.EndOffset:v.EndOffset-1], blank+",") == ""
}
