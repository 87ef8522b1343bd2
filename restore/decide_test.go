package restore

import (
	"cmp"
	"fmt"
	"os/exec"
	"slices"
	"strings"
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

// A scene is a source and a live tree and, for an undo, the tree that the session
// left. Each is made by a script, from a copy of the one before.
type scene struct{ source, session, later string }

// plan returns what a restore of the scene would do, as sorted words.
func (s scene) plan(t *testing.T, req Request, named ...string) string {
	dir := testenv.Dir(t)
	script := fmt.Sprintf(`mkdir source; (cd source; %s); cp -a source since; (cd since; %s); cp -a since live; (cd live; %s)`,
		cmp.Or(s.source, ":"), cmp.Or(s.session, ":"), cmp.Or(s.later, ":"))
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	root := dir + "/live"
	open := func(name string) snap.Node {
		n, err := dirtree.Open(dirtree.Options{Path: dir + "/" + name, As: root, Rules: snap.Rules{Root: root, Exclude: []string{"*.log"}}})
		testenv.Must(t, err)
		return n
	}
	req.Root, req.Source, req.Live, req.Include = root, open("source"), open("live"), dirtree.Include
	if s.session != "" {
		since := open("since")
		req.Since = &since
	}
	for _, name := range named {
		req.Paths = append(req.Paths, root+"/"+name)
	}
	if named == nil {
		req.Paths = []string{root}
	}
	req.Moved = map[string]bool{root + "/stranger": true}
	plan, err := Make(t.Context(), req)
	testenv.Must(t, err)
	var words []string
	report := plan.Report()
	if written, removed := plan.Count(); written != len(report.Written) || removed != len(report.Removed) || !slices.Equal(plan.Skipped(), report.Skipped) {
		t.Errorf("%d written, %d removed and %v skipped, but the report is %+v", written, removed, plan.Skipped(), report)
	}
	for _, item := range slices.Concat(report.Written, report.Removed, report.Skipped) {
		words = append(words, strings.TrimPrefix(item.Path, root+"/")+":"+cmp.Or(string(item.Change), item.Reason.String()))
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

func TestPlans(t *testing.T) {
	const (
		one        = `echo 0 >a`
		database   = `printf 'SQLite format 3\0' >db`
		repository = `mkdir -p .git/objects .git/refs; echo 0 >.git/HEAD`
	)
	for _, c := range []struct {
		name  string
		scene scene
		req   Request
		named []string
		want  string
	}{
		{name: "nothing differs", scene: scene{source: one}},
		{name: "edited", scene: scene{source: one, later: `echo 1 >a`}, want: "a:modified"},
		{name: "deleted and added", scene: scene{source: one, later: `rm a; mkdir d; echo 1 >d/b`}, want: "a:added d/b:deleted d:deleted"},
		{name: "mode", scene: scene{source: one, later: `chmod 700 a`}, want: "a:metadata"},
		{name: "mtime", scene: scene{source: one, later: `touch -d @1 a`}, want: "a:metadata"},
		{name: "mtime, with Touch", scene: scene{source: one, later: `touch -d @1 a`}, req: Request{Touch: true}},
		{name: "a directory for a file", scene: scene{source: one, later: `rm a; mkdir a; echo 1 >a/b`}, want: "a/b:deleted a:type"},
		{name: "only what is named", scene: scene{source: one, later: `rm a; echo 1 >b`}, named: []string{"a"}, want: "a:added"},
		{name: "Gain", scene: scene{source: one, later: `echo 1 >a; echo 1 >b`}, req: Request{Floor: Gain}, want: "a:modified"},
		{name: "IfMissing", scene: scene{source: one + `; echo 0 >b`, later: `echo 1 >a; rm b`}, req: Request{Floor: IfMissing}, want: "b:added"},
		{name: "Leave", scene: scene{source: one, later: `rm a`}, req: Request{Floor: Leave}},
		{name: "excluded", scene: scene{source: `echo 0 >a.log`, later: `echo 11 >a.log; echo 1 >b.log`}},
		{name: "excluded and named", scene: scene{source: `echo 0 >a.log`, later: `rm a.log`}, named: []string{"a.log"}, want: "a.log:excluded"},
		{name: "excluded in a new directory", scene: scene{later: `mkdir d; echo 1 >d/a; echo 1 >d/a.log`}, want: "d/a:deleted d:excluded"},
		{name: "moved in", scene: scene{later: `echo 1 >stranger`}, want: "stranger:moved"},
		{name: "names that differ in case", scene: scene{source: one, later: `mv a A`}, want: "A:deleted a:added"},
		{name: "a hard link's mode", scene: scene{source: one + `; ln a b`, later: `chmod 700 a`}, want: "a:metadata b:metadata"},
		{name: "a hard link that was split", scene: scene{source: one + `; ln a b`, later: `rm b; cp -p a b`}, want: "b:modified"},
		{name: "a new log", scene: scene{source: database, later: `echo 1 >db-wal`}, named: []string{"db"}, want: "db-wal:deleted db:modified"},
		{name: "no database", scene: scene{source: one, later: `echo 1 >a-wal`}, named: []string{"a"}},
		{name: "an old log", scene: scene{source: database + `; echo 0 >db-wal`, later: `rm db-wal`}, req: Request{Floor: IfMissing}},
		{name: "git's objects", scene: scene{source: repository, later: `echo 1 >.git/objects/o; echo 1 >.git/refs/r`}, want: ".git/refs/r:deleted"},
		{name: "git's locks", scene: scene{source: repository + `; : >.git/index.lock`, later: `rm .git/index.lock`}},
		{name: "undo", scene: scene{one, `echo 1 >a`, `echo 2 >b`}, want: "a:modified"},
		{name: "undo of what changed again", scene: scene{one, `echo 1 >a`, `echo 2 >a`}, want: "a:conflict"},
		{name: "undo by force", scene: scene{one, `echo 1 >a`, `echo 2 >a; echo 2 >b`}, req: Request{Force: true}, want: "a:modified"},
		{name: "undo of what is undone", scene: scene{one, `echo 1 >a`, one}},
		{name: "undo of what is contested", scene: scene{one, `echo 1 >a`, ``}, req: Request{Contested: func(string) bool { return true }}, want: "a:conflict"},
		{name: "undo of a directory in use", scene: scene{``, `mkdir d; echo 1 >d/a`, `echo 2 >d/b`}, want: "d/a:deleted d:conflict"},
		{name: "undo of a database in use", scene: scene{database, `echo 1 >>db; echo 1 >db-wal`, `echo 2 >>db`}, want: "db-wal:conflict db:conflict"},
		{name: "undo of a log that holds no rows", scene: scene{database, `echo 1 >db-wal`, `echo 2 >>db`}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			got := c.scene.plan(t, c.req, c.named...)
			if got != c.want {
				t.Errorf("planned %q, want %q", got, c.want)
			}
		})
	}
}
