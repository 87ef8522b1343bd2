package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// changedRig has a snapshot, @first, since which f has changed from old to new.
func changedRig(t *testing.T) rig {
	r := newRig(t)
	r.run(0, "snapshot", "-m", "first")
	r.write("new")
	return r
}

func TestNothingIsChangedWithoutConsent(t *testing.T) {
	r := changedRig(t)
	for _, args := range [][]string{{"restore", "@first"}, {"delete", "@first"}, {"purge"}, {"hooks", "install", "claude"}} {
		wantIn(t, r.run(2, args...).stderr, "add --yes")
		r.run(0, append(args, "--dry-run")...)
		r.run(0, append(args, "--dry-run", "--yes")...)
		const endOfInput = "\x04"
		for _, keys := range []string{"\n", "n\n", "yeah\n", "a\n", endOfInput} {
			r.runAnswering(keys, 1, args...)
		}
	}
	r.wantContent("new")
	wantIn(t, r.run(0, "show", "@first", "f").stdout, "old")
	if _, err := os.Stat(filepath.Join(r.home, ".claude")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("want no settings for the agent, got %v", err)
	}
}

func TestYesGoesAhead(t *testing.T) {
	r := changedRig(t)
	for _, keys := range []string{"y\n", " YES \n"} {
		r.runAnswering(keys, 0, "restore", "@first")
		r.wantContent("old")
		r.write("new")
	}
	r.run(0, "restore", "@first", "--yes")
	r.wantContent("old")
}

func TestWithNothingToDoThereIsNoQuestion(t *testing.T) {
	r := newRig(t)
	r.run(0, "snapshot", "-m", "first")
	wantIn(t, r.run(0, "restore", "@first").stdout, "Nothing to do")
	wantIn(t, r.run(0, "prune").stdout, "Nothing is due")
}

func TestBesideJSONAPlanIsShownOnlyForAQuestion(t *testing.T) {
	r := changedRig(t)
	wantIn(t, r.run(2, "restore", "@first", "--json").stderr, "Restore ~/proj to snapshot")
	for _, flag := range []string{"--dry-run", "--yes"} {
		stderr := r.run(0, "restore", "@first", "--json", flag).stderr
		if stderr != "" {
			t.Errorf("with %s, stderr holds: %s", flag, stderr)
		}
	}
}

func TestARestoreThatIsOfferedInsteadOverwritesNoMore(t *testing.T) {
	r := changedRig(t)
	const offer = "snapguard restore --missing --to 'my copy' "
	wantIn(t, r.run(1, "restore", "last week", "f", "--missing", "--to", "my copy").stderr, "is as old as", offer)
	wantIn(t, r.run(1, "restore", "f", "--missing", "--to", "my copy").stderr, offer+"latest f")
}
