package live

import (
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestRemovingTheInstalledHooksIsFlaggedAndTakenBack(t *testing.T) {
	w := world.New(t)
	for _, agent := range []string{"claude", "codex", "copilot", "gemini", "opencode", "pi"} {
		w.Run("hooks", "install", "--yes", agent)
		w.Wrap(`snapguard hooks uninstall --yes ` + agent).Says("turns protection off")
		w.Undo("--all")
		w.Wrap(`snapguard hooks uninstall --yes ` + agent).Says("turns protection off")
	}
}

func TestCacheHomeIsLeftOutUnlessItHoldsMore(t *testing.T) {
	w := world.New(t)
	w.Sh(`mkdir -p ~/'var/[cache]' ~/.config; echo a | tee ~/'var/[cache]/old' ~/var/notes ~/.config/a`)
	w.With("XDG_CACHE_HOME=" + w.Home + "/var/[cache]/").Wrap(`echo b | tee ~/var/*cache*/old ~/var/notes >/dev/null`).Says("var/notes").Omits("old")
	w.With("XDG_CACHE_HOME=" + w.Home + "/.config").Wrap(`rm ~/.config/a`).Says(".config/a")
}

func TestWorkInOpencodesWorktreeIsNoState(t *testing.T) {
	w := world.New(t)
	w.Sh(`mkdir -p ~/.local/share/opencode/worktree/p/w; cd $_; seq 200 >a`)
	w = w.In(w.Home + "/.local/share/opencode/worktree/p/w")
	w.Wrap(`: >a`).Says("emptied").Omits("application state")
	w.Undo()
	if w.Sh(`wc -l <a`) != "200" {
		t.Error("the file is not back")
	}
}
