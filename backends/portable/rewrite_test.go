package portable

import (
	"testing"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

func (l lab) rewrite(edit *Edit, parts ...snap.Part) (edited []snap.Part) {
	w, err := l.store.NewRewriter()
	testenv.Must(l, err)
	defer w.Close()
	for _, part := range parts {
		part, err := w.Part(l.Context(), part, edit)
		testenv.Must(l, err)
		edited = append(edited, part)
	}
	testenv.Must(l, w.Commit())
	return edited
}

func TestARewrittenTreeIsWhatACaptureWouldHaveMade(t *testing.T) {
	l := newLab(t)
	l.write("a/secret", "hush")
	l.write("a/kept", "kept")
	first, _ := l.capture(backends.Request{})
	l.write("other", "other")
	second, _ := l.capture(backends.Request{})
	want, _ := l.capture(backends.Request{Rules: snap.Rules{Root: l.root, Exclude: []string{"secret"}}})

	calls := 0
	edit := new(Edit)
	edit.At([]string{"a", "secret"}).Replace = func(old snap.Entry) snap.Entry {
		calls++
		return snap.Entry{Name: old.Name, Kind: old.Kind, Gap: snap.Excluded}
	}
	edited := l.rewrite(edit, first, second)
	if calls != 1 {
		t.Errorf("the shared directory was rewritten %d times", calls)
	}
	if edited[1].Digest != want.Digest || edited[1].Totals != want.Totals {
		t.Errorf("got %+v, want %+v", edited[1].Totals, want.Totals)
	}
	l.expect(edited[0], map[string]string{"a/secret": "<excluded>", "a/kept": "kept", "other": "<absent>"})
	l.expect(first, map[string]string{"a/secret": "hush"})
}

func TestARewriteAddsAndRenames(t *testing.T) {
	l := newLab(t)
	l.write("a/old", "old")
	l.write("b/kept", "kept")
	part, _ := l.capture(backends.Request{})
	edit := new(Edit)
	edit.At([]string{"a", "old"}).Replace = func(old snap.Entry) snap.Entry { old.Name = "new"; return old }
	unknown := func(old snap.Entry) snap.Entry { old.Gap = snap.TooLarge; return old }
	edit.At([]string{"b", "added"}).Replace = unknown
	edit.At([]string{"missing", "file"}).Replace = unknown
	l.expect(l.rewrite(edit, part)[0], map[string]string{
		"a/new": "old", "a/old": "<excluded>", "b/added": "<too-large>", "b/kept": "kept", "b/x": "<absent>", "missing": "<absent>",
	})

	edit = new(Edit)
	edit.At([]string{"b", "none"}).Replace = func(old snap.Entry) snap.Entry { return old }
	if same := l.rewrite(edit, part)[0]; same != part {
		t.Error("an edit that changes nothing changed the part")
	}
}
