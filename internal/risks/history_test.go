package risks

import (
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

// In want, a flagged line begins with "!".
func TestHistory(t *testing.T) {
	testenv.NeedPrograms(t, "git")
	const branch = "git switch -qc w; commit a; commit b; commit c; git switch -q main; "
	const detached = "git worktree add -q --detach ../w; (cd ../w; commit a)"
	const stashes = "put first 1; git stash -q; put first 2; git stash -q"
	for _, e := range []example{
		{"branch deleted", branch, "git branch -qD w", "!branch w deleted, 3 commits unreachable"},
		{"packed and pruned", branch + "git gc -q", "git branch -qD w; git reflog expire --expire=now --all; git gc -q --prune=now", "!branch w deleted, 3 commits unreachable"},
		{"partly kept by a tag", branch + "git tag -am t t w~", "git branch -qD w", "!branch w deleted, 1 commit unreachable"},
		{"merged and deleted", branch, "git merge -q w; git branch -qd w", "3 commits added to branch main; branch w deleted, no commit lost"},
		{"renamed", branch, "git branch -m w v", "new branch v; branch w deleted, no commit lost"},
		{"reset", "commit a; commit b", "git reset -q --hard @~2", "!branch main moved, 2 commits unreachable"},
		{"reset with a copy", "commit a; git branch keep", "git reset -q --hard @~", "branch main moved, no commit lost"},
		{"amended", "", "git commit -q --amend -m other", "!branch main moved, 1 commit unreachable"},
		{"tag deleted", "git tag -am v1 v1", "git tag -d v1", "!tag v1 deleted"},
		{"older stash dropped", stashes, "git stash drop -q stash@{1}", "!1 stash dropped"},
		{"stashes cleared", stashes, "git stash clear", "!2 stashes dropped"},
		{"stashed", "", stashes, "2 new stashes"},
		{"new work", "", "git switch -qc w; commit a; git tag v1", "new branch w with 1 commit; new tag v1; switched to branch w"},
		{"detached work left", "git switch -q --detach; commit a", "git switch -q main", "!left a detached HEAD, 1 commit unreachable; switched to branch main"},
		{"detached work left in a worktree", detached, "git -C ../w switch -qc v main", "!left a detached HEAD in the worktree w, 1 commit unreachable; new branch v"},
		{"and removed with it", detached, "git worktree remove ../w", "!left a detached HEAD in the worktree w, 1 commit unreachable"},
		{"or carried on", detached, "cd ../w; commit b", "git history unchanged"},
		{"or kept by another", detached, "git worktree add -q --detach ../v $(git -C ../w rev-parse @); git worktree remove ../w", "git history unchanged"},
		{"gc", branch + stashes, "git gc -q", "git history unchanged"},
		{"set up", "", "prog .git/hooks/pre-push; git config user.name x", "settings changed; hooks changed"},
		{"fetched", "git clone -q . ../o; git remote add o ../o", "git fetch -q o", "remote branches updated"},
		{"deleted", branch + stashes, "rm -rf .git", "!the repository is deleted, with 2 branches and 2 stashes"},
		{"moved", "", "mv .git .git_off", "!the repository was moved to ~/proj/.git_off; a new repository"},
		{"begun again", "commit a", "rm -rf .git; git init -q -b main; commit", "!branch main moved, 2 commits unreachable"},
		{"objects deleted", "", "rm -rf .git/objects/*", "!the repository is damaged: commits are missing"},
		{"HEAD emptied", "", ": >.git/HEAD", "!the repository is damaged: HEAD is lost"},
		{"many", "for t in a b c d e; do git tag $t; done", "git tag -d a b c d e", "!tag a deleted; !tag b deleted; !and 3 more changes to history"},
	} {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			s := play(t, "repo; "+e.setup, e.script)
			var got []string
			for _, line := range s.Lines {
				if line.Rule == History {
					got = append(got, "!"+line.Message)
				}
			}
			if flagged := s.flagged(History); (flagged != "") != (len(got) > 0) {
				t.Errorf("the paths flagged, %q, disagree with the lines", flagged)
			}
			for _, repo := range s.Repos {
				got = append(got, repo.News...)
			}
			if got := strings.Join(got, "; "); got != e.want {
				t.Errorf("got  %s\nwant %s", got, e.want)
			}
		})
	}
}
