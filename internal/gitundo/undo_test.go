package gitundo

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/snap"
)

// A story starts with the commit "base" on main, and then setup.
type story struct {
	name, setup string
	// turns alternate between the agent, who is first, and someone else.
	turns []string
	force bool
	facts string
	// check prints want afterwards. Without it, all must be as it was after setup.
	check, want string
}

const subjects = "git log --format=%s | xargs; "

var stories = []story{
	{name: "a tag is made after the agent's commit", setup: "for i in $(seq 30); do git commit -qm $i --allow-empty; done; git branch other",
		turns: []string{"c a", "git tag mine"}, facts: "refs/heads/main back; index a back",
		check: "git for-each-ref --format='%(refname:short) %(subject)' | xargs; git reflog --format=%s -2 | xargs", want: "main 30 other 30 mine a\n30 a"},
	{name: "both run gc", turns: []string{"git gc -q", "c mine; git gc -q"}, check: subjects, want: "mine base"},
	{name: "status after a commit", turns: []string{"c a; c base", "touch base; git status"}, facts: "refs/heads/main back; index a base back"},
	{name: "a commit on top", turns: []string{"c a; echo >s; git add s", "echo >mine; git add mine; git commit -qm mine mine"},
		facts: "refs/heads/main moved again (mine); index a committed; index s back", check: subjects + "git status -s", want: "mine a base\n?? s"},
	{name: "a commit on top, by force", turns: []string{"c a", "c mine"}, force: true, facts: "refs/heads/main back by force (mine); index a back",
		check: subjects + "git log -1 --format=%s main@{1}", want: "base\nmine"},
	{name: "a worktree's commit is merged", turns: []string{"git worktree add -q ../w; (cd ../w; c a); git merge -q w"},
		facts: "worktree w back; refs/heads/main back; refs/heads/w back; index a back"},
	{name: "a commit between two spans", turns: []string{"c a", "c mine", "c b"},
		facts: "refs/heads/main back moved again (mine); index a committed; index b back", check: subjects + "git status -s", want: "mine a base\n?? b"},
	{name: "a commit on the agent's branch", turns: []string{"git switch -qc x; c a", "c mine"},
		facts: "refs/heads/x moved again (mine); HEAD moved again (mine); index a committed", check: subjects, want: "mine a base"},
	{name: "a branch over two spans", turns: []string{"git switch -qc x/y", "", "c a"}, facts: "refs/heads/x/y back; HEAD back; index a back",
		check: "git branch x; git branch --format='%(refname:short)' | xargs", want: "main x"},
	{name: "the agent's branch is checked out elsewhere", turns: []string{"git branch x", "git worktree add -q ../w x"}, force: true,
		facts: "refs/heads/x checked out", check: "cd ../w; " + subjects, want: "base"},
	{name: "the old branch is deleted", turns: []string{"git switch -qc x", "git branch -qD main"},
		facts: "refs/heads/x checked out; HEAD target gone", check: subjects, want: "base"},
	{name: "the old branch is checked out elsewhere", turns: []string{"git switch -qc x", "git worktree add -q ../w main"},
		facts: "refs/heads/x checked out; HEAD checked out", check: "git branch --show-current", want: "x"},
	{name: "a HEAD comes round again", setup: "git branch x; git branch y", turns: []string{"git switch -q x", "git switch -q y", "git switch -q main", "git switch -q x"},
		facts: "HEAD moved again", check: "git branch --show-current", want: "x"},
	{name: "the first commit", setup: "git switch -q --orphan new", turns: []string{"c a"}, facts: "refs/heads/new back; index a back"},
	{name: "a rename into a directory", turns: []string{"git branch -m main/x"}, facts: "refs/heads/main back; refs/heads/main/x back; HEAD back"},
	{name: "a name is taken", setup: "git branch x", turns: []string{"git branch -qD x; git rm -q base", "git branch x/y; mkdir base; echo >base/f; git add base"},
		facts: "refs/heads/x name taken; index base name taken", check: "git ls-files", want: "base/f"},
	{name: "history is destroyed", setup: "git switch -qc x; c x; git tag -am v v; git gc -q; c y; git switch -q main; echo 1 >base; git stash -q",
		turns: []string{"git branch -qD x; git tag -d v; git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now"},
		facts: "refs/heads/x back; refs/tags/v back; stash back; log HEAD back; log refs/heads/main back"},
	{name: "a commit that only the log had", setup: "c lost; git reset -q --hard @^",
		turns: []string{"git reflog expire --expire=now --all; git gc -q --prune=now", "c mine"}, facts: "log HEAD back; log refs/heads/main back",
		check: "git reflog --format=%s main | xargs", want: "mine base lost base"},
	{name: "old entries expire", setup: "GIT_COMMITTER_DATE=2020-01-01T00:00:00 c old", turns: []string{"git gc -q"}, check: "git reflog --format=%s", want: "base"},
	{name: "someone prunes later", setup: "c a", turns: []string{"git reset -q --hard @^", "git reflog expire --expire=now --all; git gc -q --prune=now"},
		facts: "refs/heads/main back; index a back"},
	{name: "a deleted branch has its log again", setup: "git switch -qc x; c x; git switch -q main", turns: []string{"git branch -qD x"},
		facts: "refs/heads/x back", check: "git reflog --format=%s x | xargs", want: "x x base"},
	{name: "objects are deleted by hand", setup: "git gc -q; c a", turns: []string{"rm -rf .git/objects/pack/*"}},
	{name: "objects are overwritten", setup: "git gc -q", turns: []string{"chmod u+w .git/objects/pack/*; truncate -s 9 .git/objects/pack/*.pack"}},
	{name: "garbage is pruned", setup: "echo junk | git hash-object -w --stdin", turns: []string{"git gc -q --prune=now"}, check: "git count-objects", want: "0 objects, 0 kilobytes"},
	{name: "stashes", setup: "for i in 1 2 3; do echo $i >base; git stash -qm $i; done",
		turns: []string{"git stash drop -q stash@{1}; echo a >base; git stash -qm agent", "echo m >base; git stash -qm mine"},
		facts: "stash back; stash back", check: "git stash list --format=%gs | cut -d' ' -f3 | xargs; git stash drop -q; git stash pop -q; cat base", want: "mine 3 2 1\n3"},
	{name: "the only stash", turns: []string{"echo a >base; git stash -q"}, facts: "stash back"},
	{name: "a worktree is removed", setup: "git worktree add -q ../w; cd ../w; c w; echo >s; git add s",
		turns: []string{"cd ../w; c a", "", "rm -r .git/worktrees; git branch -qD w; git gc -q --prune=now"}, facts: "worktree w back; refs/heads/w back"},
	{name: "a worktree came and went", turns: []string{"git worktree add -q ../w", "", "git worktree remove ../w"}, facts: "refs/heads/w back"},
	{name: "the agent's worktree is used", turns: []string{"git worktree add -q ../w", "cd ../w; echo >s; git add s"},
		facts: "worktree w moved again; refs/heads/w checked out", check: "git -C ../w status -s", want: "A  s"},
	{name: "a conflict is resolved", setup: "git switch -qc x; c base; git switch -q main; c base; git merge -q x || true; echo >n; git add -N n",
		turns: []string{"git add base n"}, facts: "index base n back"},
	{name: "a sparse index", setup: "git config core.splitIndex false; mkdir -p in out/deep; c in/a; c out/deep/b; git sparse-checkout set --sparse-index in",
		turns: []string{"c in/a; git sparse-checkout add out", "rm -r out"}, facts: "refs/heads/main back; index in/a out/deep/b back",
		check: "git sparse-checkout set in 2>/dev/null; git ls-files -t | xargs; git diff --cached", want: "H base H in/a S out/deep/b"},
	{name: "a sparse checkout with a split index", setup: "git config core.splitIndex true; mkdir in out; c in/a; c out/b; git sparse-checkout set --sparse-index in",
		turns: []string{"c in/a"}, facts: "refs/heads/main back; index in/a back", check: subjects, want: "out/b in/a base"},
	{name: "the index is wrecked", turns: []string{"echo junk >.git/index"}, facts: "index base back"},
	{name: "many refs", setup: "seq 700 | sed 's|.*|create refs/tags/& HEAD|' | git update-ref --stdin; git pack-refs --all",
		turns: []string{"seq 700 | sed 's|.*|delete refs/tags/&|' | git update-ref --stdin"}, facts: "*"},
}

func TestStories(t *testing.T) {
	for i, s := range stories {
		for _, f := range []flavor{[]flavor{split, systemGit, files}[i%3], []flavor{reftable, newest}[i%2]} {
			t.Run(s.name+"/"+f.name, func(t *testing.T) {
				l := newLab(t, f)
				l.sh("c base; " + s.setup)
				was := l.state()
				for turn, script := range s.turns {
					if turn%2 == 0 {
						l.agent(script)
					} else {
						l.sh(script)
					}
				}
				l.force = s.force
				if facts := summary(l.undo()); s.facts != "*" {
					l.equal("facts", facts, s.facts)
				}
				if s.check == "" {
					l.equal("state", l.state(), was)
				} else {
					l.equal(s.check, l.sh(s.check), s.want)
				}
				l.sh("git pack-refs --all; git fsck --no-dangling") // This compacts a reftable.
			})
		}
	}
}

func TestCutOffAtAnyEdit(t *testing.T) {
	for _, f := range []flavor{split, reftable} {
		t.Run(f.name, func(t *testing.T) {
			l := newLab(t, f)
			l.sh("c base; c old")
			l.agent("git switch -qc x @^; git branch -qD main; git reflog expire --expire=now --all; c a; git gc -q --prune=now; c b")
			l.afterEdit = func() { l.sh("git status; git log; git rev-list --objects --all") }
			l.undo()
			l.equal("log", l.sh(subjects), "old base")
		})
	}
}

func TestKeepAndFacts(t *testing.T) {
	l := newLab(t, systemGit)
	l.sh("c base")
	l.agent("c a; c b; git tag theirs")
	l.keep = func(item Item) bool { return item.Name == "refs/tags/theirs" }
	plan := l.undo()
	l.equal("facts", summary(plan), "refs/heads/main back; refs/tags/theirs not ours; index a b back")
	main := plan.Facts[0]
	if main.Now.Subject != "b" || main.Next != main.Was || main.Next.ID != l.sh("git rev-parse @") || main.Undone.Count != 2 || main.Undone.Newest[1].Subject != "a" {
		t.Errorf("%+v", main)
	}
}

func TestUntouchedEntriesKeepTheirStatData(t *testing.T) {
	l := newLab(t, systemGit)
	was := l.sh("echo 1 >old; touch -d 2020-01-01 old; git add old; git ls-files --debug")
	l.agent("echo >a; git add a")
	for _, edit := range l.plan().Edits {
		l.apply(edit)
	}
	l.equal("index", l.sh("git ls-files --debug"), was)
}

func TestUnreadable(t *testing.T) {
	for _, c := range []struct {
		flavor
		damage string
	}{{systemGit, "echo junk >.git/packed-refs"}, {reftable, "rm .git/reftable/*.ref"}, {reftable, "rm .git/reftable/tables.list"}} {
		t.Run(c.damage, func(t *testing.T) {
			l := newLab(t, c.flavor)
			l.agent("c a")
			l.sh(c.damage)
			if _, err := Decide(l.request()); !errors.Is(err, ErrMalformed) {
				t.Errorf("got %v", err)
			}
		})
	}
	t.Run("index", func(t *testing.T) {
		l := newLab(t, systemGit)
		l.agent("c a")
		l.sh("echo junk >.git/index")
		plan := l.plan()
		l.equal("facts", summary(plan), "refs/heads/main back; index unreadable")
		if !errors.Is(plan.Facts[1].Err, ErrMalformed) {
			t.Errorf("the cause is %v", plan.Facts[1].Err)
		}
	})
	t.Run("objects", func(t *testing.T) {
		l := newLab(t, systemGit)
		l.sh("c base; git switch -qc x; c x; git switch -q main")
		l.agent("git branch -qD x; git reflog expire --expire=now --all; git gc -q --prune=now")
		before := l.spans[0].Before
		before[l.dir+"/objects"] = snap.Node{Entry: &snap.Entry{Kind: snap.Dir, Gap: snap.Excluded}}
		l.equal("facts", summary(l.undo()), "refs/heads/x objects missing; log HEAD back; log refs/heads/main back")
	})
}

func TestMigrationKeepsTheConfiguration(t *testing.T) {
	l := newLab(t, files)
	l.sh("c base")
	l.agent("c a; git refs migrate --ref-format=reftable")
	plan := l.undo()
	l.equal("facts", summary(plan), "refs/heads/main back; index a back; format migrated")
	l.equal("settled", strings.Join(plan.Settled, " "), l.dir+"/config")
}

func TestChanges(t *testing.T) {
	l := newLab(t, systemGit)
	l.sh("c base")
	l.agent("git gc -q; touch base; git status; git update-index --split-index")
	l.agent("c a")
	if changes, err := Changes(l.spans[0], l.dir); len(changes) > 0 || err != nil {
		t.Errorf("housekeeping gave %+v, %v", changes, err)
	}
	want := []Change{
		{Item{Ref, "", "refs/heads/main"}, Value{ID: l.sh("git rev-parse @^"), Subject: "base"}, Value{ID: l.sh("git rev-parse @"), Subject: "a"}},
		{Item: Item{Index, "", "a"}},
	}
	if changes, err := Changes(l.spans[1], l.dir); !slices.Equal(changes, want) || err != nil {
		t.Errorf("a commit gave %+v, %v", changes, err)
	}
}

func TestLives(t *testing.T) {
	l := newLab(t, systemGit)
	for _, script := range []string{"c a", "rm -rf .git; " + split.init, "rm .git/HEAD", "true", "git init -q"} {
		l.agent(script)
	}
	for i, want := range []Life{Continued, Replaced, Deleted, NoRepository, Created} {
		if got, err := LifeOf(l.spans[i], l.dir); got != want || err != nil {
			t.Errorf("span %d: %v, %v", i, got, err)
		}
	}
	if _, err := LifeOf(Span{snap.View{}, l.spans[0].After}, l.dir); snap.GapOf(err) != snap.Outside {
		t.Errorf("outside the view: %v", err)
	}
	if _, err := Decide(l.request()); !errors.Is(err, ErrNotContinued) {
		t.Errorf("Decide: %v", err)
	}
}

func TestSubmodule(t *testing.T) {
	l := newLab(t, systemGit)
	l.sh("git init -q ../s; (cd ../s; c s); git -c protocol.file.allow=always submodule -q add " + l.top + "/s lib/s; c base")
	l.agent("(cd lib/s; c a); git commit -qam bump")
	l.equal("facts", summary(l.undo()), "refs/heads/main back; index lib/s back")
	req := l.request()
	req.Dir = l.dir + "/modules/lib/s"
	plan, err := Decide(req)
	if err != nil {
		t.Fatal(err)
	}
	for _, edit := range plan.Edits {
		l.apply(edit)
	}
	l.equal("status", l.sh("rm lib/s/a; git status -s"), "")
}

func TestClassify(t *testing.T) {
	for want, paths := range map[Class]string{
		Ordinary:     "config hooks/pre-commit info/exclude MERGE_HEAD rebase-merge/done worktrees/w/gitdir index.lock refs/heads/a.lock objects/info/alternates shallow",
		ByValue:      "HEAD index sharedindex.1 refs refs/heads/config logs/HEAD packed-refs reftable/tables.list worktrees/w/HEAD worktrees/config/index",
		Objects:      "objects/ab/cd objects/pack objects/pack/pack-1.idx",
		OnlyGains:    "lfs/objects lfs/objects/a/b",
		Housekeeping: "ORIG_HEAD gc.log info/refs objects/info/commit-graph objects/pack/multi-pack-index worktrees/w/FETCH_HEAD lfs/tmp/a",
		Mixed:        "info objects worktrees worktrees/w",
		Nested:       "modules modules/a/HEAD worktrees/w/modules/a",
	} {
		for path := range strings.FieldsSeq(paths) {
			if got := Classify(path); got != want {
				t.Errorf("%s is of class %d, want %d", path, got, want)
			}
		}
	}
}
