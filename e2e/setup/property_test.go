package setup

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

var (
	startupFiles = []string{"", "\n\n", "export A=1\n", "# caf\xe9\nalias claude='claude -x'\n\n", "if true; then\n\t:\nfi\n"}
	settingFiles = []string{
		"", " \n", "{}\n", "{ }\n", "{\n}\n", `{"hooks":{}}` + "\n", `{"hooks": null, "a": 1}` + "\n",
		"{\n\t// mine\n\t\"env\": {\"KEY\": \"s3cret\"},\n}\n", "{\n  \"hooks\": {\n    \"PreToolUse\": []\n  } /* end */\n}\n",
		`{"version": 1, "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "x"}]}]}}` + "\n",
	}
)

// scatter writes one of some texts to a path, in one of the ways in which people keep dotfiles.
func scatter(w *world.World, random *rand.Rand, path string, texts []string) {
	path = w.Path(path)
	text := texts[random.IntN(len(texts))]
	if random.IntN(2) == 0 {
		text = strings.TrimSuffix(text, "\n")
	}
	if random.IntN(3) == 0 {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if random.IntN(4) == 0 {
		text = "\ufeff" + text
	}
	testenv.Must(w.T, os.MkdirAll(filepath.Dir(path), 0o755))
	kept := w.Path(fmt.Sprintf("~/dotfiles/%d", random.Uint64()))
	w.Write(kept, text)
	testenv.Must(w.T, os.Chmod(kept, []os.FileMode{0o600, 0o644, 0o750}[random.IntN(3)]))
	leaveOut := func(string, string) error { return nil }
	place := []func(from, to string) error{os.Rename, os.Rename, os.Symlink, os.Link, leaveOut}[random.IntN(5)]
	testenv.Must(w.T, place(kept, path))
}

func TestRemovalLeavesRandomDotfilesAsTheyWere(t *testing.T) {
	w := newUser(t)
	for _, agent := range []string{"gemini", "opencode", "copilot", "qwen", "pi"} {
		program(w, w.Top+"/tools/"+agent, fakeAgent)
	}
	for seed := range testenv.Seeds(uint64(8)) {
		t.Log("seed", seed)
		random := rand.New(rand.NewPCG(seed, 0))
		w.Sh(`cd; rm -rf .bashrc .zshrc .config .claude .codex .cursor dotfiles`)
		if random.IntN(2) == 0 {
			w.Sh(`mkdir -p ~/.claude/skills`)
		}
		for _, path := range []string{"~/.bashrc", "~/.zshrc", "~/.config/fish/completions/snapguard.fish"} {
			scatter(w, random, path, startupFiles)
		}
		for _, path := range []string{"~/.claude/settings.json", "~/.codex/hooks.json", "~/.cursor/hooks.json"} {
			scatter(w, random, path, settingFiles)
		}
		before := dotfiles(w)
		for range 1 + random.IntN(2) {
			w.With("SHELL="+[]string{"bash", "zsh", "fish"}[random.IntN(3)]).Run("setup", "--yes")
		}
		if !strings.Contains(w.Read("~/.claude/settings.json"), " hook claude ") {
			t.Fatal("there is no hook to remove")
		}
		w.Run("setup", "--remove", "--yes")
		treecmp.Equal(t, before, dotfiles(w))
	}
}
