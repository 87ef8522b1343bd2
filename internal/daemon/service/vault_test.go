package service

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

func TestSystemdAcceptsTheVaultsUnits(t *testing.T) {
	testenv.NeedPrograms(t, "systemd-analyze")
	dir := t.TempDir()
	vault, binary := vaultIn(dir, "ann", "1000"), filepath.Join(dir, "a b%h")
	testenv.Must(t, os.WriteFile(binary, nil, 0o755))
	testenv.Must(t, vault.writeUnits(binary, []string{"--hold", "30d"}))
	out, err := exec.Command("systemd-analyze", "verify", "--recursive-errors=no", vault.socket.Path(), vault.server.Path()).CombinedOutput()
	if err != nil || len(out) > 0 {
		t.Errorf("%v: %s", err, out)
	}
	text, err := os.ReadFile(vault.server.Path())
	testenv.Must(t, err)
	for _, want := range []string{`/a b%%h" vault serve `, " --user %i --hold 30d\n"} {
		if !strings.Contains(string(text), want) {
			t.Errorf("no %s in\n%s", want, text)
		}
	}
}

func TestRootGetsNoVault(t *testing.T) {
	if _, err := VaultFor("root"); err == nil || !strings.Contains(err.Error(), "ssh") {
		t.Errorf("got %v", err)
	}
}

func TestProgramThatOthersCanReplaceIsRefused(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "snapguard")
	testenv.Must(t, os.WriteFile(binary, nil, 0o755))
	testenv.Must(t, os.Chmod(filepath.Dir(binary), 0o777))
	if onlyRootCanChange(binary) == nil {
		t.Error("a program in an open directory passed")
	}
	testenv.Must(t, onlyRootCanChange("/bin/sh"))
}
