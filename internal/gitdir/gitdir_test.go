package gitdir

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// sh runs a script in a directory of the test's own. Real git is the judge throughout.
func sh(t testing.TB, dir, script string) string {
	t.Helper()
	testenv.NeedPrograms(t, "git")
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func open(t testing.TB, dir string) (snap.View, *snap.Cursor) {
	t.Helper()
	n, err := dirtree.Open(dirtree.Options{Path: dir})
	if err != nil {
		t.Fatal(err)
	}
	view := snap.View{dir: n}
	c := view.Cursor()
	t.Cleanup(c.Close)
	return view, c
}

func describe(t *testing.T, c *snap.Cursor, gitDir string) string {
	t.Helper()
	s, err := ReadState(c, gitDir)
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(s.Refs)) {
		lines = append(lines, fmt.Sprintf("%s %x", name, s.Refs[name]))
	}
	for _, id := range s.Stashes {
		lines = append(lines, fmt.Sprintf("stash %x", id))
	}
	return strings.Join(lines, "\n")
}

// versions makes a history whose files differ little, so that packs hold deltas.
const versions = `mkdir -p d/e; for i in $(seq 12); do seq 20000 | sed "$((i*900))d" >d/e/big; echo $i >f$i; git add -A; git commit -qm $i; done; `

func TestRefsAndWorktrees(t *testing.T) {
	dir := testenv.Dir(t)
	sh(t, dir, `git init -q -b main r; cd r; echo >a; git add a; git commit -qm a; git tag -am v v; git branch x/y; git pack-refs --all
		git commit -qm b --allow-empty; for i in 1 2; do echo $i >a; git stash -q; done; git worktree add -q ../w; mkdir ../plain
		git symbolic-ref refs/heads/alias refs/heads/main; git rev-parse @ >.git/refs/heads/main.lock`)
	want := sh(t, dir+"/r", `git for-each-ref --format='%(refname) %(objectname)' | grep -v alias; git stash list --format='stash %H' | sort`)
	_, c := open(t, dir)
	_, narrow := open(t, dir+"/w")
	for _, c := range []*snap.Cursor{c, narrow} {
		if gitDir, commonDir, _ := Locate(c, dir+"/w"); gitDir != dir+"/r/.git/worktrees/w" || commonDir != dir+"/r/.git" {
			t.Errorf("located %s and %s", gitDir, commonDir)
		}
	}
	if _, _, ok := Locate(c, dir+"/plain"); ok {
		t.Error("found a repository where there is none")
	}
	if got := describe(t, c, dir+"/r/.git/worktrees/w"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if got := Head(c, dir+"/r/.git/worktrees/w"); got != "refs/heads/w" {
		t.Errorf("HEAD is %q", got)
	}
	if _, err := Refs(narrow, dir+"/r/.git"); err == nil {
		t.Error("refs outside the view read as none")
	}
}

func TestReftable(t *testing.T) {
	dir := testenv.Dir(t)
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	want := sh(t, dir, "echo ref: refs/heads/.invalid >HEAD; cat reftable.txt")
	_, c := open(t, dir)
	if got := describe(t, c, dir); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if got := Head(c, dir); got != "refs/heads/topic/9" {
		t.Errorf("HEAD is %q", got)
	}
}

func TestObjectsAndIndex(t *testing.T) {
	for name, script := range map[string]string{
		"loose":                    "git init -q; " + versions,
		"offset deltas, version 4": "git init -q; " + versions + "git gc -q; git update-index --index-version 4",
		"ref deltas, version 3":    "git init -q; " + versions + "git -c repack.useDeltaBaseOffset=false gc -q; git update-index --skip-worktree f1",
		"SHA-256":                  "git init -q --object-format=sha256; " + versions + "git gc -q",
		"alternates":               "git init -q; " + versions + "git gc -q; mv .git/objects o; mkdir -p .git/objects/info; echo ../../o >.git/objects/info/alternates",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := testenv.Dir(t)
			sh(t, dir, script)
			view, c := open(t, dir)
			format := FormatOf(c, dir+"/.git")
			objects := OpenObjects(view, dir+"/.git", format)
			defer objects.Close()
			graph := NewGraph(objects)
			for line := range strings.Lines(sh(t, dir, "for c in $(git rev-list @); do echo $c $(git rev-parse $c:d/e/big); done")) {
				commit, want := graph.Commit(ParseID(strings.Fields(line)[0])), ParseID(strings.Fields(line)[1])
				blob, _ := objects.Blob(objects.Lookup(commit.Tree, "d/e/big"))
				if got := format.BlobID(bytes.NewReader(blob), int64(len(blob))); got != want {
					t.Errorf("read %x, want %x", got, want)
				}
			}
			if objects.Partial || objects.Has(format.BlobID(strings.NewReader("?"), 1)) {
				t.Error("partial, or has what it has not")
			}
			index, err := ReadIndex(c, dir+"/.git", format)
			var got []string
			for _, name := range slices.Sorted(maps.Keys(index)) {
				got = append(got, fmt.Sprintf("100644 %x 0\t%s", index[name].ID, name))
				if n, _ := c.Find(dir + "/" + name); index[name].Mtime != n.Mtime || int64(index[name].Size) != n.Size {
					t.Errorf("%s: %+v does not describe the file", name, index[name])
				}
			}
			if want := sh(t, dir, "git ls-files -s"); strings.Join(got, "\n") != want {
				t.Errorf("index: %v\n%s\nwant\n%s", err, strings.Join(got, "\n"), want)
			}
		})
	}
}

// Many commits share a second here, as those that a script makes do.
func TestOnlyAgreesWithSets(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const count = 300
	var stream strings.Builder
	reaches := make([]map[int]bool, count)
	for i := range count {
		fmt.Fprintf(&stream, "commit refs/heads/%03d\nmark :%d\ncommitter a <a@example.com> %d +0000\ndata 3\n%03d\n", i, i+1, 1_000_000_000+i/40, i)
		reaches[i] = map[int]bool{i: true}
		for _, word := range []string{"from", "merge"}[:min(i, 1+random.IntN(2))] {
			parent := max(0, i-1-random.IntN(12))
			fmt.Fprintf(&stream, "%s :%d\n", word, parent+1)
			maps.Copy(reaches[i], reaches[parent])
		}
	}
	dir := testenv.Dir(t)
	ids := strings.Fields(sh(t, dir, "git init -q; git fast-import --quiet <<END\n"+stream.String()+"END\ngit for-each-ref --format='%(objectname)'"))
	view, _ := open(t, dir)
	objects := OpenObjects(view, dir+"/.git", SHA1)
	defer objects.Close()
	graph := NewGraph(objects)
	for range 500 {
		from, a, b := random.IntN(count), random.IntN(count), random.IntN(count)
		want := maps.Clone(reaches[from])
		maps.DeleteFunc(want, func(i int, _ bool) bool { return reaches[a][i] || reaches[b][i] })
		if got, exact := graph.Only([]ID{ParseID(ids[from])}, []ID{ParseID(ids[a]), ParseID(ids[b])}); len(got) != len(want) || !exact {
			t.Fatalf("%d without %d and %d: %d commits, want %d", from, a, b, len(got), len(want))
		}
	}
}

const oddConfig = "\ufeff# c\n[Core] Pager = \"a # b\" c ; d\r\n\tbare\n[a.B]\nk = x\\\n y\\t\\\"\n[url \"A]\\\"b\"]\n\tinsteadOf=z=1"

func TestParseConfigAgreesWithGit(t *testing.T) {
	dir := testenv.Dir(t)
	if err := os.WriteFile(dir+"/c", []byte(oddConfig), 0o600); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, s := range ParseConfig(oddConfig) {
		key := strings.ReplaceAll(s.Section+"."+s.Subsection+"."+s.Key, "..", ".")
		got = append(got, strings.TrimSuffix(key+"="+s.Value, "=true"))
	}
	if got, want := strings.Join(got, "\n"), sh(t, dir, "git config -f c -l"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
