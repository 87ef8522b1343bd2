package revert

import (
	"testing"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/snap"
)

// A restore that an earlier release began must be found by its key.
func TestKeysAreThoseOfTheFormat(t *testing.T) {
	req := RestoreRequest{When: history.When{Typed: "5M-ago"}, Scope: history.Scope{Paths: []string{"/a b", "/c"}}, Missing: true}
	if got, want := restoreKey(req), `restore "5m-ago" ["/a b" "/c"] "" false true`; got != want {
		t.Errorf("the key is %s, want %s", got, want)
	}
	session := history.Work{Span: history.Span{From: &snap.Snapshot{ID: "kqztwv"}}}
	if got, want := undoKey([]history.Work{session}, []string{"/w"}, true), `undo kqztwv true ["/w"] true`; got != want {
		t.Errorf("the key is %s, want %s", got, want)
	}
}
