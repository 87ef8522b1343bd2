package portable

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

// twoCaptures returns two captures that share the directory "same", and the pack
// of the first, which holds that directory's node.
func twoCaptures(t *testing.T) (tops []snap.Node, firstPack string, s *Store) {
	work := testenv.Dir(t)
	s = Open(testenv.Dir(t))
	testenv.Must(t, os.Mkdir(filepath.Join(work, "same"), 0o700))
	var parts []snap.Part
	for _, name := range []string{"same/old", "new"} {
		testenv.Must(t, os.WriteFile(filepath.Join(work, name), []byte(name), 0o600))
		part, _, err := s.Capture(t.Context(), backends.Request{Path: work, Rules: snap.Rules{Root: work}, Done: parts})
		testenv.Must(t, err)
		top, err := s.Open(part)
		testenv.Must(t, err)
		tops = append(tops, top)
		if firstPack != "" {
			break
		}
		packs, err := s.packs.Packs()
		testenv.Must(t, err)
		firstPack = s.path("packs", packs[0].Name)
		// The second capture is handed the directory, so that no timestamp can make it differ.
		list, err := top.List()
		testenv.Must(t, err)
		parts = append(parts, newPart(filepath.Join(work, "same"), snap.Copy, list.Get("same").Entry))
		list.Close()
	}
	return tops, firstPack, s
}

func newNameWalk(added *[]string) *nodeWalk[[]string] {
	return newNodeWalk(func(names *[]string, entry snap.Node, below summary[[]string]) error {
		*added = append(*added, entry.Name)
		*names = append(append(*names, entry.Name), below.value...)
		return nil
	})
}

func TestAWalkReadsASharedNodeOnce(t *testing.T) {
	tops, _, _ := twoCaptures(t)
	var added []string
	walk := newNameWalk(&added)
	for i, want := range [][]string{{"same", "old"}, {"new", "same", "old"}} {
		found, err := walk.below(t.Context(), tops[i])
		if err != nil || found.damaged || !slices.Equal(found.value, want) {
			t.Errorf("capture %d has %+v, %v", i, found, err)
		}
	}
	if !slices.Equal(added, []string{"old", "same", "new", "same"}) {
		t.Errorf("the walk added %q", added)
	}
}

func TestAWalkNotesDamageAndGoesOn(t *testing.T) {
	tops, firstPack, s := twoCaptures(t)
	away := filepath.Join(testenv.Dir(t), "pack")
	testenv.Must(t, os.Rename(firstPack, away))
	s.packs.Refresh()
	walk := newNameWalk(new([]string))
	found, err := walk.below(t.Context(), tops[1])
	if err != nil || !found.damaged || found.unlistable || !slices.Equal(found.value, []string{"new", "same"}) {
		t.Errorf("without a node it finds %+v, %v", found, err)
	}
	testenv.Must(t, os.Rename(away, firstPack))
	walk.forgetDamage()
	found, err = walk.below(t.Context(), tops[1])
	if err != nil || found.damaged || !slices.Contains(found.value, "old") {
		t.Errorf("with the node back it finds %+v, %v", found, err)
	}
}

func TestAWalkEndsAtAnyOtherError(t *testing.T) {
	tops, _, _ := twoCaptures(t)
	other := errors.New("not damage")
	walk := newNodeWalk(func(*int, snap.Node, summary[int]) error { return other })
	if _, err := walk.below(t.Context(), tops[0]); !errors.Is(err, other) {
		t.Errorf("got %v", err)
	}
}
