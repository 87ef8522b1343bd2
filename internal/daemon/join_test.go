package daemon

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snapguard/snapguard/snap"
)

// joined returns the workspaces on the schedule that are in home.
func (r *rig) joined() (names []string) {
	for _, root := range r.roots {
		if name, inHome := strings.CutPrefix(root.Path, r.home+"/"); inHome && root.Role == snap.Workspace {
			names = append(names, name)
		}
	}
	return names
}

// withRepositories starts a daemon whose home has had some repositories from the first.
func withRepositories(t *testing.T, toml, dirs string) *rig {
	r := newRig(t, noon, toml)
	r.sh("cd home; for d in " + dirs + "; do mkdir -p $d/.git $d/src; echo 1 >$d/src/f; done")
	r.roots[len(r.roots)-1].last = nil
	r.pass(5 * time.Minute)
	return r
}

func TestOnlyARepositoryThatIsWorkedInJoins(t *testing.T) {
	const changed = `. code/app code/app/lib/sub .oh-my-zsh .local/share/nvim/lazy/p .cache/x site/node_modules/p site/vendor/p
		go/pkg/mod/p private mixed`
	dirs := strings.Join(strings.Fields(changed), " ")
	r := withRepositories(t, "[home]\nexclude = ['~/private/', '*.pem']", dirs+" idle fetched")
	r.sh("cd home; for d in " + dirs + "; do echo more >>$d/src/f; done; echo 1 | tee fetched/.git/FETCH_HEAD mixed/key.pem site/f")
	r.pass(5 * time.Minute)
	equal(r, "joined", strings.Join(r.joined(), " "), "code/app")

	before := len(r.scheduled(r.home + "/code/app"))
	r.sh("echo more >>home/code/app/src/f")
	r.pass(time.Minute)
	equal(r, "snapshots a minute after an edit", len(r.scheduled(r.home+"/code/app")), before+1)
}

func TestARepositoryLeavesWhenIdleOrGoneAndJoinsAgain(t *testing.T) {
	r := withRepositories(t, "", "a b")
	r.sh("cd home; echo more | tee -a a/src/f b/src/f")
	r.pass(5 * time.Minute)
	equal(r, "joined", strings.Join(r.joined(), " "), "a b")

	before := len(r.scheduled(r.home + "/a"))
	r.sh("rm -r home/a")
	r.pass(5 * time.Minute)
	equal(r, "snapshots of the one that is gone", len(r.scheduled(r.home+"/a")), before+1)
	equal(r, "after one is gone", strings.Join(r.joined(), " "), "b")

	r.pass(31 * day)
	equal(r, "after a month", len(r.joined()), 0)
	r.sh("echo more >>home/b/src/f")
	r.pass(5 * time.Minute)
	equal(r, "after more work", strings.Join(r.joined(), " "), "b")
}

func TestJoiningIsBoundedAndDisplacesNoChosenWorkspace(t *testing.T) {
	r := withRepositories(t, "", "r{10..32}")
	for round, want := range []int{5, 10, 15, 20, 20} {
		r.sh("for d in home/r*; do echo more >>$d/src/f; done")
		r.pass(5 * time.Minute)
		if got := len(r.joined()); got != want {
			t.Fatalf("%d have joined after round %d, want %d", got, round, want)
		}
	}
	equal(r, "the chosen one stays", slices.ContainsFunc(r.roots, func(root *root) bool { return root.Path == r.work }), true)
}
