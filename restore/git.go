package restore

import (
	"strings"

	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/snap"
)

// A gitZone says where a path is with regard to a git directory. Object stores
// only gain, since another worktree may depend on a new object, and they are
// written before the refs that name their objects.
type gitZone uint8

const (
	outsideGit gitZone = iota
	atGitDir
	inGitDir
	atLFS
	inObjects
)

func (g gitZone) enter(name string) gitZone {
	switch {
	case g == outsideGit || g == inObjects:
		return g
	case g != inGitDir && name == "objects":
		return inObjects
	case g == atGitDir && name == "lfs":
		return atLFS
	default:
		return inGitDir
	}
}

func (g gitZone) holdsObjects() bool { return g == atLFS || g == inObjects }

// isGitLock names the files that never come back: the process that held one is
// gone, and git would refuse to work.
func isGitLock(name string) bool { return strings.HasSuffix(name, ".lock") }

// sameWork is sameState, except that it is no change for git status, which
// prompts and editors run all the time, to refresh the index.
func (at planPath) sameWork(a, b snap.Node) (bool, error) {
	same, err := sameState(a, b)
	if !same && err == nil && at.git == inGitDir && strings.HasSuffix(at.path, "/index") {
		same = gitdir.SameStaged(a, b)
	}
	return same, err
}

// objectsRank puts a repository's objects before the refs that name them.
const objectsRank = -1

// rank returns when a path is restored, among the others in its directory.
func (p *planner) rank(dir, child planPath) int {
	switch {
	case child.git.holdsObjects() && !dir.git.holdsObjects():
		return objectsRank
	case p.Order != nil:
		return p.Order(child.path)
	default:
		return 0
	}
}
