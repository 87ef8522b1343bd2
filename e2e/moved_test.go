package e2e

import (
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

// withSizeLimit makes files over 1 MB too large for a snapshot of home.
func withSizeLimit(w *world.World) *world.World {
	w.Configure("[home]\nmax_file_size = \"1 mb\"\n")
	return w.With("SNAPGUARD_BACKEND=copy")
}

// Sleeping puts the files' births clearly before the session.
const belongings = `
	mkdir -p media ~/Videos ~/.cache/models; echo old >a
	head -c 2000000 /dev/urandom >~/Videos/film; echo weights >~/.cache/models/m; echo thesis >~/thesis
	sleep 0.05
`

func TestFileMovedInIsNotRemoved(t *testing.T) {
	for name, c := range map[string]struct{ script, path string }{
		"too large":            {`mv ~/Videos/film media/`, "media/film"},
		"over another file":    {`mv ~/Videos/film a`, "a"},
		"by copying":           {`touch ~/Videos/film; cp ~/Videos/film media/; rm ~/Videos/film`, "media/film"},
		"from a cache":         {`ln ~/.cache/models/m media/ && rm ~/.cache/models/m`, "media/m"},
		"and edited afterward": {`ln ~/thesis media/ && rm ~/thesis; echo more >>media/thesis`, "media/thesis"},
	} {
		t.Run(name, func(t *testing.T) {
			w := withSizeLimit(begin(t, belongings))
			// A directory of home's own filesystem, since a move between two is a copy.
			w = w.In(w.Sh(`mkdir ~/plain; cp -a . ~/plain; echo ~/plain`))
			w.Wrap(c.script + `; echo agent >new`)
			content := w.Read(c.path)
			partly(w, c.path, "moved", "undo")
			partly(w, c.path, "moved", "restore", "start")
			if holds(w, "new", ""); w.Read(c.path) != content {
				t.Error("the file was replaced")
			}
			w.Undo("--force")
			holds(w, "a", "old")
			w.Sh(`rmdir media`)
		})
	}
}

func TestDirectoryMovedInKeepsWhatCannotGoBack(t *testing.T) {
	w := withSizeLimit(begin(t, belongings+`echo small >~/Videos/notes`))
	w = w.In(w.Sh(`mkdir ~/plain; cp -a . ~/plain; echo ~/plain`))
	w.Wrap(`mv ~/Videos media/`)
	partly(w, "media/Videos/film", "moved", "undo")
	holds(w, "~/Videos/notes", "small", "media/Videos/notes", "")
	w.Sh(`test -s media/Videos/film`)
}

func TestMoveThatCanBeTakenBackIs(t *testing.T) {
	w := begin(t, belongings)
	w.Wrap(`mv ~/thesis media/; mv a media/b; cp ~/Videos/film media/`)
	w.Undo("--all")
	holds(w, "~/thesis", "thesis", "a", "old")
	w.Sh(`rmdir media`)
}

func TestFileThatOutgrewTheLimitComesBack(t *testing.T) {
	w := withSizeLimit(begin(t, `echo small | tee ~/notes ~/edited`))
	w.Wrap(`head -c 2000000 /dev/urandom | tee ~/notes >~/edited`)
	large := w.Read("~/notes")
	done := w.Undo("--", w.Path("~/notes"))
	holds(w, "~/notes", "small")
	w.Undo("--", w.Path("~/notes"))
	w.Restore(done.Safety)
	if w.Read("~/notes") != large {
		t.Error("taking the undo back did not bring the large file back")
	}

	w.Sh(`sleep 0.05; printf mine | dd of=~/edited conv=notrunc`)
	partly(w, "~/edited", "conflict", "undo", "--", w.Path("~/edited"))
}

func TestRenamedFileStaysWhileItsOldNameIsTaken(t *testing.T) {
	w := begin(t, belongings)
	w.Wrap(`mv a b`)
	w.Sh(`echo mine >a`)
	partly(w, "b", "moved", "undo")
	holds(w, "a", "mine", "b", "old")
}

func TestRenamedFileStaysIfItsOldNameCannotBeWritten(t *testing.T) {
	w := begin(t, `mkdir d; head -c 3000000 /dev/urandom >d/large; echo small >d/small`)
	want := w.Tree()
	w.Run("snapshot", "--backend", "copy") // So that the safety snapshot has nothing large to write.
	w.Wrap(`mv d e`)
	w.TrySh(`ulimit -f 1000; snapguard undo --yes --backend copy`).Exits(3).Says("moved", "e/large")
	holds(w, "d/small", "small", "e/small", "")
	w.Sh(`test -s e/large`)
	w.Restore("start")
	w.Check(want)
}
