package watcher

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path"
	"strings"

	"github.com/snapguard/snapguard/backends"
)

// A message is a series of fields that each end in NUL, the one byte that no
// path holds. A question has three: dialect, path and token. Each field of an
// answer starts with a tag. The token comes last, so an answer that was cut
// short is never taken for a whole one.
const (
	tagAll   = 'A'
	tagDir   = 'D'
	tagTree  = 'T'
	tagToken = '='

	maxQuestion = 64 << 10
	maxAnswer   = 64 << 20
)

var errGarbled = errors.New("not a message of the watcher's")

// dialect is what both sides must share: the version of these messages and of
// their meaning, and the mount namespace, in which a path has its meaning.
func dialect() string {
	namespace, _ := os.Readlink("/proc/self/ns/mnt") // Without /proc there is no socket either.
	return "snapguard journal 1 " + namespace
}

type question struct{ dialect, path, token string }

func (q question) encode() []byte {
	return []byte(q.dialect + "\x00" + q.path + "\x00" + q.token + "\x00")
}

func readQuestion(r io.Reader) (q question, err error) {
	in := bufio.NewReader(io.LimitReader(r, maxQuestion))
	for _, field := range []*string{&q.dialect, &q.path, &q.token} {
		*field, err = readField(in)
		if err != nil {
			return question{}, err
		}
	}
	if !isClean(q.path) {
		return question{}, errGarbled
	}
	return q, nil
}

// writeAnswer leaves errors for out.Flush to return.
func writeAnswer(out *bufio.Writer, changes backends.Changes) {
	write := func(tag rune, texts ...string) {
		for _, text := range texts {
			_, _ = out.WriteString(string(tag) + text + "\x00")
		}
	}
	if changes.All {
		write(tagAll, "")
	}
	write(tagDir, changes.Dirs...)
	write(tagTree, changes.Trees...)
	write(tagToken, changes.Token)
}

func readAnswer(r io.Reader) (backends.Changes, error) {
	var changes backends.Changes
	in := bufio.NewReader(io.LimitReader(r, maxAnswer))
	for {
		field, err := readField(in)
		if err != nil || field == "" {
			return backends.Changes{}, errGarbled
		}
		tag, text := field[0], field[1:]
		switch {
		case tag == tagToken:
			changes.Token = text
			return changes, nil
		case tag == tagAll:
			changes.All = true
		case tag == tagDir && isClean(text):
			changes.Dirs = append(changes.Dirs, text)
		case tag == tagTree && isClean(text):
			changes.Trees = append(changes.Trees, text)
		default:
			return backends.Changes{}, errGarbled
		}
	}
}

func readField(in *bufio.Reader) (string, error) {
	field, err := in.ReadString(0)
	return strings.TrimSuffix(field, "\x00"), err
}

func isClean(p string) bool { return path.IsAbs(p) && path.Clean(p) == p }
