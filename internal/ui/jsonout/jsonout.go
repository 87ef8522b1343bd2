// Package jsonout holds every shape that --json prints. Each exported function
// takes facts, and writes one object and a newline. Programs rely on these
// shapes: a field may be added, but never renamed or removed.
package jsonout

import (
	"encoding/json"
	"io"
	"unicode/utf8"

	"github.com/snapguard/snapguard/internal/ui/text"
)

func write[Object any](w io.Writer, object Object) error {
	encoder := json.NewEncoder(Escape(w))
	encoder.SetEscapeHTML(false)
	return encoder.Encode(object)
}

// pathFields is how every object names a path.
type pathFields struct {
	Path string `json:"path"`
	// Base64 holds the exact bytes of a path that is not UTF-8, as JSON must be.
	Base64 []byte `json:"path_base64,omitempty"`
}

func newPath(path string) pathFields { return pathFields{Path: path, Base64: bytesIfNotUTF8(path)} }

func bytesIfNotUTF8(s string) []byte {
	if utf8.ValidString(s) {
		return nil
	}
	return []byte(s)
}

// listOf converts each item of a list. It never returns nil, which JSON would
// show as null.
func listOf[In, Out any](list []In, convert func(In) Out) []Out {
	out := make([]Out, len(list))
	for i, item := range list {
		out[i] = convert(item)
	}
	return out
}

type errorObject struct {
	Error errorDetail `json:"error"`
}

type errorDetail struct {
	Reason  text.Code `json:"reason"`
	Message string    `json:"message"`
}

// Error writes the object of a command that failed.
func Error(w io.Writer, reason text.Code, message string) error {
	return write(w, errorObject{errorDetail{Reason: reason, Message: message}})
}
