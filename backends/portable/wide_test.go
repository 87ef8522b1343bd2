package portable

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/snap"
)

// wideLab returns the top of a capture whose node is wide. Long names make it so with few files.
func wideLab(t *testing.T) (lab, snap.Node) {
	l := newLab(t)
	for i := range 1000 {
		l.write(fmt.Sprint(strings.Repeat("n", 240), i), "")
	}
	part, _ := l.capture(backends.Request{})
	top := l.top(part)
	if layout, err := layoutOf(top.Entry); err != nil || layout.nodeSize() < wideNode {
		t.Fatalf("the node has %d bytes: %v", layout.nodeSize(), err)
	}
	return l, top
}

func TestASearchFindsWhatAListingHas(t *testing.T) {
	l, stored := wideLab(t)
	live, err := dirtree.Open(dirtree.Options{Path: l.root, Known: stored})
	if err != nil {
		t.Fatal(err)
	}
	for _, top := range []snap.Node{stored, live} {
		listed, listErr := top.List()
		searched, searchErr := top.Search()
		if listErr != nil || searchErr != nil || len(listed.Entries) != 1000 || searched.Entries != nil {
			t.Fatalf("%d entries are listed, and %d searched: %v, %v", len(listed.Entries), len(searched.Entries), listErr, searchErr)
		}
		for _, want := range listed.Entries {
			got := *searched.Get(want.Name).Entry
			if top == live { // A recent ctime is left out, and time passes.
				got.Stamp.Ctime = want.Stamp.Ctime
			}
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("found %+v, want %+v", got, want)
			}
			if n := searched.Get(want.Name + "x"); n.Kind != snap.Absent || n.Gap != 0 {
				t.Fatalf("found %+v, which is not there", n.Entry)
			}
		}
		listed.Close()
		searched.Close()
	}
}

func TestAWideNodeIsSharedOnlyWhileTheStoreHasIt(t *testing.T) {
	l, top := wideLab(t)
	first, firstErr := top.List()
	runtime.GC()
	second, secondErr := top.List()
	if firstErr != nil || secondErr != nil || &first.Entries[0] != &second.Entries[0] {
		t.Fatalf("the node was decoded twice: %v, %v", firstErr, secondErr)
	}
	packs, err := filepath.Glob(l.store.path("packs", "*"))
	if err != nil || len(packs) == 0 {
		t.Fatalf("found the packs %q: %v", packs, err)
	}
	for _, pack := range packs {
		if err := errors.Join(os.Chmod(pack, 0o600), os.Truncate(pack, 0)); err != nil {
			t.Fatal(err)
		}
	}
	for _, open := range []func() (snap.Listing, error){top.List, top.Search} {
		if _, err := open(); !errors.Is(err, snap.ErrDamaged) {
			t.Errorf("a node that is lost opens with %v", err)
		}
	}
	runtime.KeepAlive(first)
}
