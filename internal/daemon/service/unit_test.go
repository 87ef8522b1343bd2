package service

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

func TestSystemdAcceptsTheUnits(t *testing.T) {
	testenv.NeedPrograms(t, "systemd-analyze")
	for _, name := range []string{"plain", "a b%h", "o'brien $HOME\n\xff"} {
		for _, s := range []Service{{dir: t.TempDir()}, {User: "root", dir: t.TempDir()}} {
			binary := filepath.Join(s.dir, name)
			text := s.Text(Command{Binary: binary, Flags: []string{"--store", binary, "--listen", ""}, Env: []string{"A=b c%"}})
			if strings.Contains(text, packagedStart) {
				t.Errorf("the command was not put in:\n%s", text)
			}
			if err := errors.Join(os.WriteFile(binary, nil, 0o755), os.WriteFile(s.Path(), []byte(text), 0o644)); err != nil {
				t.Fatal(err)
			}
			// Without this flag it lets misspelt keys pass.
			out, err := exec.Command("systemd-analyze", "verify", "--recursive-errors=no", s.Path()).CombinedOutput()
			if err != nil || len(out) > 0 {
				t.Errorf("%v: %s\n%s", err, out, text)
			}
		}
	}
}

func TestWordsStayWords(t *testing.T) {
	text := Service{}.Text(Command{Binary: "/a b/100%", Flags: []string{"$HOME", "", ";", "x\"\ny"}})
	const want = `ExecStart="/a b/100%%" daemon $$HOME "" ";" "x\x22\x0ay"` + "\n"
	if !strings.Contains(text, want) {
		t.Errorf("no %s in\n%s", want, text)
	}
}

// The daemon exits with status 0 on SIGTERM, whoever sent it.
func TestUnitsRestartAfterACleanExit(t *testing.T) {
	for _, s := range []Service{{}, {User: "ann"}} {
		if text := s.Text(Command{Binary: "/a"}); !strings.Contains(text, "\nRestart=always\n") {
			t.Errorf("no Restart=always in\n%s", text)
		}
	}
}
