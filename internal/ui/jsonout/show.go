package jsonout

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"

	"github.com/snapguard/snapguard/snap"
)

// A contentObject also has content_base64, which Content adds.
type contentObject struct {
	ID snap.ID `json:"id"`
	pathFields
	Kind string `json:"kind"`
}

// Content writes a file as a snapshot holds it. Its bytes are streamed into the
// object's last field, however many they are.
func Content(w io.Writer, id snap.ID, path string, kind snap.Kind, content io.Reader) error {
	head, err := json.Marshal(contentObject{ID: id, pathFields: newPath(path), Kind: kind.String()})
	if err != nil {
		return err
	}
	out := bufio.NewWriter(Escape(w))
	fmt.Fprintf(out, `%s,"content_base64":"`, bytes.TrimSuffix(head, []byte("}")))
	encoder := base64.NewEncoder(base64.StdEncoding, out)
	if _, err := io.Copy(encoder, content); err != nil {
		return err
	}
	_ = encoder.Close() // Flush reports a failed write.
	fmt.Fprintln(out, `"}`)
	return out.Flush()
}
