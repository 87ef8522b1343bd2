package agents

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestInstallingWithTell(t *testing.T) {
	for _, a := range All {
		home := scratchHome(t)
		silent := Hook{Binary: must(os.Executable()), Store: "/s"}
		telling := silent
		telling.Tell = true
		if err := errors.Join(apply(a.Install(silent)), apply(a.Install(telling))); err != nil {
			t.Fatal(err)
		}
		if text := must(os.ReadFile(a.home.path(a.ownDir + "/" + skillFile))); string(text) != skill {
			t.Errorf("%s has the skill %q", a.Name, text)
		}
		if edits := append(must(a.Install(silent)), must(a.Install(telling))...); len(edits) > 0 || a.Check(silent).Problem != a.Advice {
			t.Errorf("%s: installing again edits %d files, and the status is %+v", a.Name, len(edits), a.Check(silent))
		}
		if err := apply(a.Uninstall()); err != nil {
			t.Fatal(err)
		}
		err := filepath.WalkDir(home, func(path string, _ fs.DirEntry, err error) error {
			if text, _ := os.ReadFile(path); strings.Contains(path[len(home):], "snapguard") || bytes.Contains(text, []byte("hook")) {
				t.Errorf("%s leaves %s: %s", a.Name, path, text)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestSomeoneElsesSkillStays(t *testing.T) {
	scratchHome(t)
	path := claude.home.path(skillFile)
	err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("mine"), 0o600),
		apply(claude.Install(Hook{Binary: "/b", Store: "/s", Tell: true})), apply(claude.Uninstall()))
	if text := must(os.ReadFile(path)); err != nil || string(text) != "mine" {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestCursorsHooksFile(t *testing.T) {
	const before = `{"version": 1, "hooks": {"preToolUse": [{"command": "mine"}]}}`
	for _, text := range []string{"", before} {
		var got struct {
			Version int
			Hooks   map[string][]struct{ Command string }
		}
		err := json.Unmarshal(must(cursor.withHook([]byte(text), testHook)), &got)
		if list := got.Hooks["preToolUse"]; err != nil || got.Version != 1 || len(got.Hooks) != 4 || list[len(list)-1].Command != cursor.command(testHook) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
	if after := must(cursor.withoutHook(must(cursor.withHook([]byte(before), testHook)))); string(after) != before {
		t.Errorf("got back %s", after)
	}
}

func TestAnswers(t *testing.T) {
	const common = `{"systemMessage":"p \"","hookSpecificOutput":{"hookEventName":"E","additionalContext":"m"}}`
	own := map[*Agent]string{
		copilot: `{"type":"progress","message":"p \""}` + "\n" + `{"additionalContext":"m"}`,
		cursor:  `{"additional_context":"m"}`,
	}
	for _, a := range All {
		want, isOwn := own[a]
		if !isOwn {
			want = common
		}
		var got strings.Builder
		if err := a.Answer(&got, Event{Name: "E"}, Notice{`p "`, "m"}); err != nil || got.String() != want+"\n" {
			t.Errorf("%s: got %s, %v", a.Name, &got, err)
		}
	}
}

func TestAttachLeavesPisSubcommandsAlone(t *testing.T) {
	if argv, _, err := attach(t, t.TempDir(), "pi install x"); err != nil || !slices.Equal(argv, []string{"pi", "install", "x"}) {
		t.Errorf("got %q, %v", argv, err)
	}
}
