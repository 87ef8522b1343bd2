package jsonout

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

func FuzzEscape(f *testing.F) {
	for size := range uint8(4) {
		f.Add("a\u009b2J \u202etxt \x7f\\\u0085 中文 😀 \U000e0041", size)
	}
	f.Fuzz(func(t *testing.T, text string, writeSize uint8) {
		text = strings.ToValidUTF8(text, "?")
		encoded, err := json.Marshal(text)
		testenv.Must(t, err)
		var out bytes.Buffer
		w := Escape(&out)
		for piece := range slices.Chunk(encoded, int(writeSize)+1) {
			_, err := w.Write(piece)
			testenv.Must(t, err)
		}
		var decoded string
		testenv.Must(t, json.Unmarshal(out.Bytes(), &decoded))
		if decoded != text || bytes.ContainsFunc(out.Bytes(), func(r rune) bool { return !unicode.IsGraphic(r) }) {
			t.Fatalf("%q was written as %q", text, out.String())
		}
	})
}
