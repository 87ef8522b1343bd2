package jsonout

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"path"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/search"
	"github.com/snapguard/snapguard/snap"
)

type directoryObject struct {
	ID snap.ID `json:"id"`
	pathFields
	// Reason says why there may have been other entries too.
	Reason  snap.Reason   `json:"reason,omitempty"`
	Entries []entryObject `json:"entries"`
}

type entryObject struct {
	Name string `json:"name"`
	pathFields
	Kind         string      `json:"kind,omitempty"`
	Size         *int64      `json:"size,omitempty"`
	Mode         string      `json:"mode,omitempty"`
	Mtime        time.Time   `json:"mtime,omitzero"`
	Target       string      `json:"target,omitempty"`
	TargetBase64 []byte      `json:"target_base64,omitempty"`
	Reason       snap.Reason `json:"reason,omitempty"`
	Deleted      bool        `json:"deleted"`
}

// Directory writes a directory as a snapshot holds it.
func Directory(w io.Writer, dir *search.Directory) error {
	return write(w, directoryObject{
		ID: dir.Snapshot.ID, pathFields: newPath(dir.Self.Path), Reason: dir.Self.Rest, Entries: listOf(dir.Entries, newEntry),
	})
}

func newEntry(item search.Item) entryObject {
	object := entryObject{
		Name: path.Base(item.Path), pathFields: newPath(item.Path), Reason: item.Gap, Deleted: item.Deleted,
		Target: item.Target, TargetBase64: bytesIfNotUTF8(item.Target),
	}
	if item.Kind != snap.Absent {
		object.Kind = item.Kind.String()
	}
	if item.Kind == snap.File {
		object.Size = &item.Size
	}
	if item.Present() {
		object.Mode = fmt.Sprintf("%04o", item.Mode)
		// A file can have a time that RFC 3339 cannot write.
		if mtime := item.Mtime.Time().UTC(); mtime.Year() >= 0 && mtime.Year() <= 9999 {
			object.Mtime = mtime
		}
	}
	return object
}

type nameObject struct {
	pathFields
	Deleted bool      `json:"deleted"`
	ID      snap.ID   `json:"id"`
	Time    time.Time `json:"time"`
	Kind    string    `json:"kind"`
}

func newName(name search.Name) nameObject {
	return nameObject{
		pathFields: newPath(name.Path), Deleted: name.Deleted, ID: name.Snapshot.ID, Time: name.Snapshot.Time.UTC(), Kind: name.Kind.String(),
	}
}

// Find writes the paths that were found by name.
func Find(w io.Writer, found *search.Names) error {
	return writeSearch(w, "matches", slices.Values(found.Matches), newName, found.Unsearched)
}

type lineObject struct {
	pathFields
	ID         snap.ID `json:"id"`
	Line       int     `json:"line"`
	Text       string  `json:"text"`
	TextBase64 []byte  `json:"text_base64,omitempty"`
	Gone       bool    `json:"gone"`
	Secret     bool    `json:"secret,omitempty"`
	Clipped    bool    `json:"clipped,omitempty"`
}

// Grep writes the lines that were found.
func Grep(w io.Writer, found *search.Lines) error {
	err := writeSearch(w, "matches", found.All(), func(line search.Line) lineObject {
		return lineObject{
			pathFields: newPath(line.Path), ID: line.Snapshot.ID, Line: line.Number, Gone: line.Gone,
			Text: line.Text, TextBase64: bytesIfNotUTF8(line.Text), Secret: line.Withheld || line.Masked, Clipped: line.Clipped,
		}
	}, found.Unsearched)
	return errors.Join(err, found.Err())
}

type shareObject struct {
	nameObject
	Bytes  int64 `json:"bytes"`
	Cloned int64 `json:"cloned_bytes,omitempty"`
	Files  int   `json:"files,omitempty"`
}

// Usage writes what takes the store's room.
func Usage(w io.Writer, usage *search.Usage) error {
	return writeSearch(w, "paths", slices.Values(usage.Shares), func(share search.Share) shareObject {
		return shareObject{nameObject: newName(share.Name), Bytes: share.Bytes, Cloned: share.Cloned, Files: share.Files}
	}, usage.Unsearched)
}

type damagedInObject struct {
	pathFields
	ID snap.ID `json:"id"`
}

// writeSearch writes a list of results one at a time, and then what was not searched.
func writeSearch[In, Out any](w io.Writer, key string, results iter.Seq[In], convert func(In) Out, unsearched *search.Unsearched) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, `{%q:`, key)
	if err := streamSeq(out, results, convert); err != nil {
		return err
	}
	fmt.Fprint(out, `,"uncovered":`)
	if err := streamList(out, unsearched.Gaps, newGap); err != nil {
		return err
	}
	fmt.Fprint(out, `,"damaged":`)
	err := streamList(out, unsearched.Damaged, func(damage search.Damage) damagedInObject {
		return damagedInObject{pathFields: newPath(damage.Path), ID: damage.Snapshot}
	})
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "}")
	return out.Flush()
}
