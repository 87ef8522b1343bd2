package config

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/pelletier/go-toml/v2/unstable"
)

const (
	// maxProblems is how many are listed, and maxSyntaxErrors how many lines
	// that are not TOML end the reading.
	maxProblems     = 10
	maxSyntaxErrors = 100
	maxExcerpt      = 80
	notUTF8         = string(unicode.ReplacementChar)
)

// Parse reads a file's bytes. The error has a line for each problem. The Config
// is usable even then: it holds every key that was good, and defaults for the rest.
func Parse(path string, source []byte, home string) (Config, error) {
	c := Default()
	c.Path, c.Source = path, source
	r := reader{path: path, text: normalize(source), keys: c.keys(home), seen: map[string]int{}}
	for r.start < len(r.text) && r.syntaxErrors < maxSyntaxErrors {
		r.read()
	}
	if len(r.problems) > 0 {
		c.Source, c.Faulty = nil, true
	}
	return c, errors.Join(r.problems...)
}

// normalize undoes what editors do to a text: UTF-16, a byte order mark, other
// line endings, no-break spaces pasted from a web page, and a legacy encoding,
// which does no harm in a comment.
func normalize(source []byte) []byte {
	for mark, order := range map[string]binary.ByteOrder{"\xff\xfe": binary.LittleEndian, "\xfe\xff": binary.BigEndian} {
		if bytes.HasPrefix(source, []byte(mark)) {
			units := make([]uint16, len(source)/2)
			for i := range units {
				units[i] = order.Uint16(source[2*i:])
			}
			source = []byte(string(utf16.Decode(units)))
		}
	}
	source = bytes.ToValidUTF8(bytes.TrimLeft(source, "\ufeff"), []byte(notUTF8))
	var text []byte
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(source))) {
		quote := strings.IndexAny(line+`"`, `"'`)
		text = append(text, strings.ReplaceAll(line[:quote], "\u00a0", " ")+line[quote:]...)
	}
	return text
}

// A reader walks the syntax tree itself, because a decoder stops at the first
// problem, and does not say on which line a value was.
type reader struct {
	path   string
	text   []byte
	keys   []key
	parser unstable.Parser
	// start is where in text the parser began.
	start int
	// table is the current table's name, with its dot.
	table string
	// seen holds the offset in text of each key that was set.
	seen         map[string]int
	problems     []error
	syntaxErrors int
}

// read goes on to the end of the text, or past the next line that is not TOML.
func (r *reader) read() {
	r.parser.Reset(r.text[r.start:])
	for r.parser.NextExpression() {
		node := r.parser.Expression()
		if node.Kind == unstable.KeyValue {
			r.keyValue(r.table, node)
			continue
		}
		name, at := r.name(node)
		if r.table = name + "."; node.Kind == unstable.ArrayTable {
			r.problem(at, "[[%s]] has too many brackets", excerpt(name, maxExcerpt))
		} else if !r.isTable(name) {
			r.problem(at, "unknown table [%s]; the nearest is [%s]", excerpt(name, maxExcerpt), nearest(name, r.tables()))
		}
	}
	bad, ok := errors.AsType[*unstable.ParserError](r.parser.Error())
	if !ok {
		r.start = len(r.text)
		return
	}
	at := len(r.text) - 1
	if len(bad.Highlight) > 0 {
		at = r.start + int(r.parser.Range(bad.Highlight).Offset)
	}
	r.syntaxError(at, bad.Message)
}

func (r *reader) syntaxError(at int, message string) {
	begin := bytes.LastIndexByte(r.text[:at], '\n') + 1
	line, _, _ := bytes.Cut(r.text[begin:], []byte("\n"))
	r.start = begin + len(line) + 1
	line = bytes.TrimSpace(line)
	name, _, _ := bytes.Cut(line, []byte("="))
	advice := ""
	if k := r.key(r.table + string(bytes.TrimSpace(name))); k != nil {
		advice = fmt.Sprintf("; write %s like %s", k.name, k.example)
	}
	r.problem(at, "%s is not TOML (%s)%s", excerpt(string(line), maxExcerpt), excerpt(message, maxExcerpt), advice)
	r.syntaxErrors++
	if bytes.HasPrefix(line, []byte("[")) {
		// The keys below a broken heading must not land in the table above it.
		r.table = "?."
	}
}

func (r *reader) keyValue(table string, node *unstable.Node) {
	name, at := r.name(node)
	name = table + name
	value, k := node.Value(), r.key(name)
	if value.Kind == unstable.InlineTable && r.isTable(name) {
		for pairs := value.Children(); pairs.Next(); {
			r.keyValue(name+".", pairs.Node())
		}
		return
	}
	_, written, _ := bytes.Cut(r.parser.Raw(node.Raw), []byte("="))
	setting := excerpt(name, maxExcerpt) + " = " + excerpt(strings.Join(strings.Fields(string(written)), " "), maxExcerpt)
	first, twice := r.seen[name]
	switch {
	case k == nil && len(r.problems) > maxProblems:
	case k == nil:
		r.problem(at, "unknown key %s; the nearest is %s", setting, r.nearestKey(name))
	case twice:
		r.problem(at, "%s sets a key that line %d has set; remove one of them", setting, r.line(first))
	case k.isList() && value.Kind != unstable.Array:
		r.problem(at, "%s is not a list; write it like %s", setting, k.example)
	case k.isList():
		r.seen[name] = at
		r.items(k, at, value)
	case value.Kind == unstable.Array || value.Kind == unstable.InlineTable:
		r.problem(at, "%s is not a single value; write it like %s", setting, k.example)
	default:
		r.seen[name] = at
		if err := k.set(scalar(value)); err != nil {
			r.problem(at, "%s %v; write it like %s", setting, err, k.example)
		}
	}
}

func (r *reader) items(k *key, at int, list *unstable.Node) {
	for items := list.Children(); items.Next(); {
		item := items.Node()
		written, err := "an item", errors.New("is not text in quotes")
		if item.Raw.Length > 0 {
			at, written = r.start+int(item.Raw.Offset), excerpt(string(r.parser.Raw(item.Raw)), maxExcerpt)
		}
		if text := string(item.Data); strings.Contains(text, notUTF8) {
			err = errors.New("is not saved as UTF-8")
		} else if item.Kind == unstable.String {
			err = k.set(text)
		}
		if err != nil {
			r.problem(at, "in %s, %s %v; write it like %s", k.name, written, err, k.example)
		}
	}
}

// scalar returns a value as text, with any integer in plain decimal.
func scalar(value *unstable.Node) string {
	if n, err := strconv.ParseInt(string(value.Data), 0, 64); err == nil && value.Kind == unstable.Integer {
		return strconv.FormatInt(n, 10)
	}
	return string(value.Data)
}

// name returns the dotted key of a node, and its offset in the text.
func (r *reader) name(node *unstable.Node) (name string, at int) {
	var parts []string
	for keys := node.Key(); keys.Next(); {
		parts = append(parts, string(keys.Node().Data))
		at = r.start + int(keys.Node().Raw.Offset)
	}
	return strings.Join(parts, "."), at
}

func (r *reader) key(name string) *key {
	if i := slices.IndexFunc(r.keys, func(k key) bool { return k.name == name }); i >= 0 {
		return &r.keys[i]
	}
	return nil
}

func (r *reader) tables() (names []string) {
	for _, k := range r.keys {
		if table, _, ok := strings.Cut(k.name, "."); ok {
			names = append(names, table)
		}
	}
	return names
}

func (r *reader) isTable(name string) bool { return slices.Contains(r.tables(), name) }

func (r *reader) line(at int) int { return bytes.Count(r.text[:at], []byte("\n")) + 1 }
