package wire

import (
	"testing"

	"pgregory.net/rapid"
)

func TestValuesComeBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		u, i, s := rapid.Uint64().Draw(t, "u"), rapid.Int64().Draw(t, "i"), string(rapid.SliceOf(rapid.Byte()).Draw(t, "s"))
		var w Writer
		w.Uint(u)
		w.Int(i)
		w.String(s)
		r := NewReader(string(w))
		if r.Uint() != u || r.Int() != i || r.String() != s || r.Err() != nil {
			t.Fatalf("%x does not decode", []byte(w))
		}
		cut := NewReader(string(w[:rapid.IntRange(0, len(w)-1).Draw(t, "cut")]))
		if _, _, _ = cut.Uint(), cut.Int(), cut.String(); cut.Err() == nil {
			t.Fatal("a truncated record decoded")
		}
	})
}

func FuzzReader(f *testing.F) {
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, 0x7f, 1, 2})
	f.Fuzz(func(t *testing.T, data []byte) {
		r := NewReader(string(data))
		if n := r.Count(2); n > len(data)/2 {
			t.Fatalf("a count of %d from %d bytes", n, len(data))
		}
		if r.Size() < 0 || len(r.String()) > len(data) {
			t.Fatal("an impossible value")
		}
	})
}
