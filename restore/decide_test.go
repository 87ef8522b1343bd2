package restore

import (
	"slices"
	"testing"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

func TestMissingListsADirectoryThatWasNeverReached(t *testing.T) {
	root := files{"dir/left": "x"}.write(t, testenv.Dir(t))
	live, err := dirtree.Open(dirtree.Options{Path: root})
	testenv.Must(t, err)
	source := snap.Graft(root, snap.View{root: live, root + "/dir": {Entry: &snap.Entry{Kind: snap.Dir, Gap: snap.Pending}}})
	plan, err := Make(t.Context(), Request{Root: root, Source: source, Live: live, Paths: []string{root}, Floor: IfMissing})
	testenv.Must(t, err)
	if got, want := plan.Report().Skipped, []Item{{Path: root + "/dir", Reason: snap.Pending}}; !slices.Equal(got, want) {
		t.Errorf("skipped %v, want %v", got, want)
	}
}
