package jsonout

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/snap"
)

type blameObject struct {
	pathFields
	ID         snap.ID `json:"id"`
	Deleted    bool    `json:"deleted,omitempty"`
	Secret     bool    `json:"secret,omitempty"`
	Incomplete bool    `json:"incomplete,omitempty"`
}

type blamedLineObject struct {
	Line       int                `json:"line"`
	Text       string             `json:"text"`
	TextBase64 []byte             `json:"text_base64,omitempty"`
	Origin     history.OriginKind `json:"origin"`
	Session    snap.ID            `json:"session,omitempty"`
	Step       *stepObject        `json:"step,omitempty"`
}

// Blame writes a file's lines with their origins. With hide, their text is empty. undone is as for List.
func Blame(w io.Writer, b *history.Blame, hide bool, undone map[snap.ID]history.Undone) error {
	object := blameObject{pathFields: newPath(b.Path), ID: now, Deleted: b.Deleted, Secret: hide, Incomplete: b.IsIncomplete()}
	if b.Snapshot != nil {
		object.ID = b.Snapshot.ID
	}
	return writeWithList(w, object, "lines", b.Lines(), func(line history.BlamedLine) (blamedLineObject, error) {
		object := blamedLineObject{Line: line.Number, Origin: line.Origin.Kind}
		if !hide {
			object.Text = string(line.Text)
			object.TextBase64 = bytesIfNotUTF8(object.Text)
		}
		if session := line.Origin.Work.Session; session != nil {
			object.Session = session.ID
		}
		if step := line.Origin.Work.Step; step != nil {
			object.Step = new(newStep(*step))
			object.Step.Undone = undone[step.From.ID]
		}
		return object, nil
	})
}

// writeWithList writes an object with one more field: a list that may be too long
// to hold in memory.
func writeWithList[Object, In, Out any](w io.Writer, object Object, key string, list iter.Seq[In], convert func(In) (Out, error)) error {
	out := bufio.NewWriter(w)
	var encoded bytes.Buffer
	if err := write(&encoded, object); err != nil {
		return err
	}
	separator := ""
	_, err := out.WriteString(string(bytes.TrimSuffix(encoded.Bytes(), []byte("}\n"))) + `,"` + key + `":[`)
	for in := range list {
		item, convertErr := convert(in)
		encoded.Reset()
		encoded.WriteString(separator)
		if err := errors.Join(err, convertErr, write(&encoded, item)); err != nil {
			return err
		}
		_, err = out.Write(bytes.TrimSuffix(encoded.Bytes(), []byte("\n")))
		separator = ","
	}
	_, err = out.WriteString("]}\n")
	return errors.Join(err, out.Flush())
}
