package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

var screen = term.Style{Width: 80, Height: 24}

func (s *scene) text() string {
	s.t.Helper()
	text := s.Text(TextOptions{Style: screen, Title: "Title", Hints: []Hint{{"Take it back", "snapguard undo"}}})
	if p := (page{style: screen, lines: strings.Split(text, "\n")}); p.height() > screen.Height {
		s.t.Errorf("this does not fit the screen:\n%s", text)
	}
	return text
}

func (s *scene) summary() string {
	return s.Summary(screen, Summary{Session: snap.Session{ID: "kqzt", Command: []string{"/bin/claude"}}, Lasted: 14 * time.Minute})
}

const bigTree = `mkdir -p drivers/{1..40} src/{a..z}; for f in drivers/{1..40}/{1..30}.c src/{a..z}/{1..3}.c; do echo $f >$f; done; echo all >Makefile; `

func TestOneScreenShowsAllOfTheDamage(t *testing.T) {
	s := play(t, bigTree+`git init -q; echo .env >.gitignore; git add Makefile; git commit -qm a; echo A=1 >.env`,
		`rm -rf drivers .git .env; mkdir -p public/blog; echo x >>Makefile`)
	says(t, s.text(), "deleted drivers/ 1,200 files", "deleted .git/", "deleted .env", "added public/blog/", "modified Makefile", "add --full")
	says(t, s.summary(), "session kqzt (claude, 14 minutes) ended", "! deleted .env", "(1,200 deleted in drivers/)")
	if full := s.Text(TextOptions{Style: screen, Full: true}); strings.Count(full, "\n") < len(s.Diff.Changes) {
		t.Errorf("--full has fewer lines than the %d changes", len(s.Diff.Changes))
	}
}

func TestTextView(t *testing.T) {
	for name, c := range map[string]struct {
		setUp, change string
		text, summary []string
	}{
		"nothing": {"echo a >f", "touch f", []string{"No changes."}, []string{"Nothing changed"}},
		"details": {
			"echo a >f; echo b >g; ln -s x l; mkdir d; echo c >d/c", "chmod 600 f; rm -r g d; mkdir g; ln -sfn y l; : >$'\\e[2J'; : >'~'",
			[]string{"metadata f mode 644 → 600", "replaced g/ file → dir", "links to y", `"\x1b[2J"`, "./~", "deleted d/c", "not --full"}, nil,
		},
		"renamed file": {"echo a >f", "mv f g", []string{"renamed f → g", "not deleted"}, []string{"1 renamed"}},
		"renamed directory": {
			bigTree, "mkdir old; mv drivers old/drv", []string{"renamed drivers/ → old/drv/ 1,200 files"}, []string{"1,200 renamed"},
		},
		"renamed and changed": {
			"mkdir d; echo a >d/a; echo b >d/b", "mv d e; echo c >>e/b", []string{"renamed d/a → e/a", "deleted d/b", "added e/b"}, nil,
		},
		"a loss among many edits": {
			bigTree, `for f in src/*/* drivers/*/*; do echo x >>$f; done; rm -r src/q`,
			[]string{"deleted src/q/ 3 files", "the rest of src/"}, []string{"1,275 modified, 3 deleted (3 deleted in src/q/)"},
		},
		"application state": {
			"mkdir -p ../.claude/file-history; echo precious >f; echo a >../.npmrc", "mv f ../.claude/file-history/1; echo b >../.npmrc",
			[]string{"deleted f", "state Claude Code 1 path", "not file-history"}, []string{"1 modified (.npmrc)", "application state (Claude Code)"},
		},
		"application state gone": {
			"mkdir -p ../.claude/projects/p; echo a >../.claude/projects/p/log", "rm -r ../.claude/projects", []string{"deleted .claude/projects/"}, nil,
		},
		"a commit": {
			"git init -qb main; git commit -qm a --allow-empty; echo a >f", "git add f; git commit -qm b",
			[]string{"git .git/ 1 commit added to branch main", "not objects"}, []string{".git: 1 commit added to branch main"},
		},
		"uncovered": {
			"touch a.left-out b.left-out", "rm a.left-out",
			[]string{"gone a.left-out was not saved (excluded)", "Not compared: 1 excluded (b.left-out)"}, []string{"gone a.left-out", "not b.left-out"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := play(t, "umask 022; "+c.setUp, c.change)
			says(t, s.text(), c.text...)
			says(t, s.summary(), c.summary...)
		})
	}
}

func TestStat(t *testing.T) {
	s := play(t, "seq 5 >f; seq 3 >g", "sed -i '2d;$a --x' f; rm g; printf '\\0' >binary")
	var err error
	if s.Lines, err = CountLines(t.Context(), s.from, s.to, s.Diff.Changes); err != nil {
		t.Fatal(err)
	}
	says(t, s.text(), "1 deleted +1 -4", "modified f +1 -1", "deleted g +0 -3")
}

// Whatever the budget, each change is in exactly one row, or is the other end of
// a rename that is.
func TestFoldingLosesNothing(t *testing.T) {
	for seed := range uint64(12) {
		s := newScene(t)
		s.copy()
		treecmp.Populate(t, s.before+"/proj", seed, 120)
		treecmp.Populate(t, s.after+"/proj", seed, 120)
		treecmp.Damage(t, s.after+"/proj", seed, 40)
		s.compare()
		top := s.sections(true)[0].node
		rapid.Check(t, func(t *rapid.T) {
			budget := rapid.IntRange(1, top.rows+1).Draw(t, "budget")
			rows := fold(top, budget)
			if len(rows) > budget || budget >= top.rows && len(rows) != top.rows {
				t.Fatalf("%d rows of %d", len(rows), top.rows)
			}
			var files int64
			for _, r := range rows {
				switch {
				case r.rest != nil:
					files += r.rest.files
				case r.folded || len(r.children) == 0:
					files += r.counts.files
				case r.change.Kind() != snap.Dir:
					files++
				}
			}
			if files != top.counts.files {
				t.Fatalf("the rows hold %d files of %d", files, top.counts.files)
			}
		})
		var want, arrivals int64
		for _, c := range s.Diff.Changes {
			if c.Kind() != snap.Dir {
				want++
			}
		}
		var visit func(n *node)
		visit = func(n *node) {
			if n.movedTo != "" {
				arrivals += n.counts.files
			}
			for _, child := range n.children {
				visit(child)
			}
		}
		if visit(top); top.counts.files+arrivals != want {
			t.Fatalf("seed %d: the tree holds %d files and %d arrivals, of %d", seed, top.counts.files, arrivals, want)
		}
	}
}

func BenchmarkTextOf100000Changes(b *testing.B) {
	c := &Changes{Roots: []string{workspace}, Workspace: workspace, Flags: new(risks.Result)}
	file := &snap.Entry{Kind: snap.File}
	for i := range 100_000 {
		path := fmt.Sprintf("%s/%02d/%06d", workspace, i/20_000, i)
		c.Changes = append(c.Changes, snap.Change{Path: path, Type: snap.Modified, Before: file, After: file})
	}
	for b.Loop() {
		c.Text(TextOptions{Style: screen})
	}
}

func TestANamedDirectoryIsOpenedAndAPlanIsBrief(t *testing.T) {
	s := play(t, bigTree, "rm -r drivers; mkdir new; touch new/{a,b}")
	s.Named = []string{workspace + "/drivers"}
	says(t, s.text(), "deleted drivers/1/ 30 files", "the rest of drivers/")
	s.Named, s.Plan, s.Flags = nil, true, new(risks.Result)
	says(t, s.text(), "2 to bring back, 1,200 to remove", "bring back new/ 2 files", "remove drivers/ 1,200 files", "not --full")
}
