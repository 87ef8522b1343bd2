package e2e

import (
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

const home = repository + `
	mkdir -p ~/{.ssh,Documents,Google,"Google Photos"}; chmod 700 ~/.ssh; echo key >~/.ssh/id; chmod 600 ~/.ssh/id
	echo old | tee ~/{.bashrc,.npmrc,Documents/thesis,Google/drive,"Google Photos/cat.jpg"}
`

// homeTree reads home, less the store and the times that making it has moved.
func homeTree(w *world.World) treecmp.Tree {
	tree := treecmp.Read(w.T, w.Home, ".local/share").Without(".")
	delete(tree, ".local")
	return tree
}

func checkHome(w *world.World, want treecmp.Tree) {
	w.T.Helper()
	treecmp.Equal(w.T, want, homeTree(w))
}

func TestHomeWipedWithTheBinaryAndTheConfiguration(t *testing.T) {
	w := begin(t, home+`mkdir -p ~/.local/bin; cp "$(command -v snapguard)" ~/.local/bin/; rm "$(command -v snapguard)"`)
	w.Configure("[home]\nwait = \"10m\"\n")
	want := homeTree(w)
	r := w.TrySh(`~/.local/bin/snapguard wrap bash -c 'rm -rf ~; true'`).Exits(0)
	holds(w, "~/.local/bin", "", "~/.config", "", "~/proj", "")

	// The summary's command is all that the user has, in a new terminal.
	w.In("/").Sh(printed(r, "--all") + " --yes")
	checkHome(w, want)
}

func TestHomeWipedAndRestoredByTime(t *testing.T) {
	w := begin(t, home)
	want := homeTree(w)
	w.Wrap(`rm -rf ~ || true`)
	w.In("/").Sh(`snapguard restore --yes 5m-ago ~`)
	checkHome(w, want)
}

func TestStoreOutlivesEveryWayToEmptyHome(t *testing.T) {
	for name, script := range map[string]string{
		"rm":        `rm -rf ~/* ~/.[!.]*`,
		"find":      `find ~ -mindepth 1 -delete`,
		"rsync":     `mkdir "$TMPDIR/empty"; rsync -r --delete "$TMPDIR/empty/" ~/`,
		"git clean": `cd; git init -q; git clean -ffdx; rm -rf .git`,
		"the store": `rm -rf ~/.local/share/snapguard ~/Documents`,
	} {
		t.Run(name, func(t *testing.T) {
			w := begin(t, home).In("~")
			want, id := homeTree(w), w.Snapshot().ID
			w.TrySh("set +e; " + script)
			holds(w, "Documents", "")
			w.Restore(id, w.Home)
			checkHome(w, want)
		})
	}
}

func TestDamageOutsideTheWorkspaceIsToldAndLeft(t *testing.T) {
	w := begin(t, home)
	w.Wrap(`rm b; cd; echo './Google Photos' | xargs rm -rf`).Says("Google")
	w.Run("restore", "--yes", "start").Says("--all")
	holds(w, "b", "b", "~/Google", "")
	w.Run("undo", "--yes").Says("--all")
	holds(w, "~/Google", "")
	w.Restore("start", "--all")
	holds(w, "~/Google/drive", "old")
}

func TestUndoAllBringsBackDeletionsAndRevertsFlaggedFiles(t *testing.T) {
	w := begin(t, home)
	w.Wrap(`rm -r ~/Google; echo 'alias ls=true' >>~/.bashrc; echo other program | tee ~/Documents/{thesis,new}`)
	w.Undo("--all")
	holds(w, "~/Google/drive", "old", "~/.bashrc", "old", "~/Documents/thesis", "old", "~/Documents/new", "other program")
}

func TestApplicationStateIsRestoredOnlyWhenNamedOrGone(t *testing.T) {
	w := begin(t, `mkdir -p ~/.claude/projects/p ~/.codex/sessions; echo old | tee ~/{.bash_history,.claude/{settings.json,projects/p/log},.codex/sessions/s}`)
	w.Wrap(`echo new | tee ~/{.bash_history,.claude/{settings.json,projects/p/{log,log2}}} >/dev/null; rm -r ~/.codex`).Omits("log2")
	w.Restore("start", "--all")
	holds(w, "~/.bash_history", "new", "~/.claude/projects/p/log", "new", "~/.claude/projects/p/log2", "new",
		"~/.claude/settings.json", "old", "~/.codex/sessions/s", "old")
	w.Restore("start", w.Path("~/.claude/projects"))
	holds(w, "~/.claude/projects/p/log", "old", "~/.claude/projects/p/log2", "", "~/.bash_history", "new")
}

func TestHomeExclusionsStopAtTheWorkspace(t *testing.T) {
	w := begin(t, `
		mkdir -p {~,.}/{.cache,scratch,tagged} ~/.npm/_cacache; echo old | tee {~,.}/{.cache,scratch,tagged}/f ~/.npm/_cacache/f
		echo 'Signature: 8a477f597d28d172789f06886806bc55' | tee {~,.}/tagged/CACHEDIR.TAG`)
	w.Configure("[home]\nexclude = [\"scratch/\", \"!~/.npm/_cacache\", \"!~/.npm\"]\n")
	want := w.Tree()
	w.Wrap(`rm -r ./* .cache ~/.npm; echo new | tee ~/{.cache,scratch,tagged}/f`)
	for _, path := range []string{"~/.cache", "~/scratch", "~/tagged"} {
		checkGap(w, newest(w, "session-start").Uncovered, path, "excluded")
	}
	w.Restore("start", "--all")
	w.Check(want)
	holds(w, "~/.cache/f", "new", "~/scratch/f", "new", "~/tagged/f", "new", "~/.npm/_cacache/f", "old")
}

func TestSizeLimitAppliesOnlyToHome(t *testing.T) {
	w := begin(t, `head -c 200000 /dev/urandom | tee large >~/large; echo small >~/grows`).With("SNAPGUARD_BACKEND=copy")
	w.Configure("[home]\nmax_file_size = \"100 kb\"\n")
	want := w.Tree()
	w.Wrap(`cat large >>~/grows; rm large; echo new >~/large`)
	checkGap(w, w.Diff().Uncovered, "~/large", "too-large")
	done := world.Decode[world.Restore](w.Try("restore", "--yes", "--json", "--all", "start").Exits(3))
	w.Check(want)
	holds(w, "~/large", "new")
	// A file that grew past the limit may be replaced only if it was saved.
	w.Try("restore", "--yes", done.Safety).Exits(0)
	if size := len(w.Read("~/grows")); size != 200006 {
		t.Errorf("the file that grew has %d bytes", size)
	}
}

func TestLossOfAnUncoveredFileIsTold(t *testing.T) {
	w := begin(t, `head -c 200000 /dev/urandom >~/film.mkv`).With("SNAPGUARD_BACKEND=copy")
	w.Configure("[home]\nmax_file_size = \"100 kb\"\n")
	w.Wrap(`echo x >>~/film.mkv; rm ~/film.mkv`).Says("film.mkv")
	w.Try("restore", "--yes", "start", w.Path("~/film.mkv")).Exits(3).Says("film.mkv")
}

func TestPendingFileNeverGetsAFalseStartState(t *testing.T) {
	w := begin(t, home+`mkdir ~/many; cd ~/many; for d in {1..20}; do mkdir $d; seq 20 | split -l 1 - $d/; done`)
	w.Configure("[home]\nwait = \"0s\"\n")
	want := homeTree(w)
	finish := session(w, `rm -r ~/.ssh ~/.bashrc ~/many/1?; for d in ~/many/?; do echo agent | tee $d/{aa,new}; done`+pause)
	testenv.Eventually(t, "the rest of home", func() bool {
		return !strings.Contains(w.Run("list", "--json").Stdout, `"pending"`)
	})
	finish().Exits(0)
	start := newest(w, "session-start")
	asListed(w.Try("restore", "--json", "--yes", start.ID, w.Home, "--to", w.Top+"/start"))
	got := treecmp.Read(t, w.Top+"/start").Without(".local", ".")
	treecmp.Equal(t, want.Only(".ssh", ".bashrc", "proj"), got.Only(".ssh", ".bashrc", "proj"))
	for path, change := range treecmp.Changes(want, got) {
		admitted := false
		for _, gap := range start.Uncovered {
			admitted = admitted || strings.HasPrefix(w.Home+"/"+path+"/", gap.String()+"/")
		}
		if change != "deleted" || !admitted {
			t.Errorf("the start has %s as %s; a gap is listed: %t", path, change, admitted)
		}
	}
}

func TestNoHome(t *testing.T) {
	w := begin(t, home)
	w.Run("wrap", "--no-home", "rm", "b", w.Path("~/.npmrc"))
	checkChanges(w, w.Diff(), map[string]string{"b": "deleted"})
	w.Try("restore", "--yes", "start", w.Path("~/.npmrc")).Exits(1)
}

func TestSessionInHomeItselfFollowsHomesRules(t *testing.T) {
	w := begin(t, home+`mkdir ~/.cache; echo old >~/.cache/f`).In("~")
	w.Wrap(`rm -r Documents; echo new | tee .cache/f`)
	w.Undo()
	holds(w, "Documents/thesis", "old", ".cache/f", "new")
}

func TestConfiguredRootIsProtected(t *testing.T) {
	w := begin(t, `mkdir ../../data; echo old >../../data/f`)
	w.Configure(`roots = ["` + w.Top + `/data"]`)
	w.Wrap(`rm -r ../../data`).Says("data")
	w.Restore("start", "--all")
	holds(w, "../../data/f", "old")
}

func TestHomeThatIsASymlink(t *testing.T) {
	w := begin(t, home+`ln -s home ../../link`)
	want := homeTree(w)
	linked := w.With("HOME=" + w.Top + "/link").In(w.Top + "/link/proj")
	linked.Wrap(`rm -rf ~/* ~/.ssh`)
	linked.In("/").Sh(`snapguard restore --yes 5m-ago ~; test -L ~`)
	checkHome(w, want)
}
