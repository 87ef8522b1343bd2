package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

func TestVerdictOnRealRuns(t *testing.T) {
	const passing = "func TestA(t *testing.T) {}\n"
	tests := []struct {
		name, source string
		ok           bool
		want         []string
	}{
		{
			"skip", passing + `func TestB(t *testing.T) { t.Log("noise"); t.Skip("needs root") }`, true,
			[]string{"skipped 1: needs root\n    such as sample TestB\n1 passed, 0 failed, 1 skipped\n"},
		},
		{
			"failure", passing + `func TestB(t *testing.T) { t.Error("wrong sum") }`, false,
			[]string{"wrong sum", "failed: sample TestB\n1 passed, 1 failed, 0 skipped\n"},
		},
		{
			"crash", passing + `func TestB(t *testing.T) { go panic("boom"); select {} }`, false,
			[]string{"panic: boom", "failed: sample TestB\n1 passed, "},
		},
		{"build error", passing + "var _ = missing", false, []string{"undefined: missing", "0 passed, 1 failed, 0 skipped\n"}},
		{"no tests", "var _ testing.T", false, []string{"0 passed, 0 failed, 0 skipped\n"}},
	}
	for _, test := range tests {
		dir := t.TempDir()
		source := "package sample\nimport \"testing\"\n" + test.source + "\n"
		testenv.Must(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module sample\n"), 0o644))
		testenv.Must(t, os.WriteFile(filepath.Join(dir, "sample_test.go"), []byte(source), 0o644))
		cmd := exec.Command("go", "test", "-json", "-vet=off")
		cmd.Dir = dir
		events, _ := cmd.Output() // Most of these runs fail on purpose.

		var out strings.Builder
		if ok := judge(strings.NewReader(string(events)), &out); ok != test.ok {
			t.Errorf("%s: success is %v:\n%s", test.name, ok, &out)
		}
		for _, want := range test.want {
			if !strings.Contains(out.String(), want) {
				t.Errorf("%s: want %q in:\n%s", test.name, want, &out)
			}
		}
	}
}
