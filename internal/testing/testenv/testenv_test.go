package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestMain(m *testing.M) { Main(m) }

func TestRunsUnprivilegedInAScratchHome(t *testing.T) {
	if os.Geteuid() == 0 && !Privileged() {
		t.Error("still root")
	}
	if home := os.Getenv("HOME"); !strings.HasPrefix(filepath.Base(home), "sg") {
		t.Errorf("HOME is %s", home)
	}
	if _, err := os.Stat("testenv_test.go"); err != nil {
		t.Errorf("testdata would be out of reach: %v", err)
	}
}

func TestRemoveAllIgnoresModesAndDepth(t *testing.T) {
	dir := Dir(t)
	cmd := exec.Command("bash", "-ec", `
		mkdir -p kept doomed/sealed/closed; touch kept/f doomed/sealed/closed/f; ln -s ../kept doomed/link
		chmod 000 doomed/sealed/closed; chmod 100 doomed/sealed
		cd doomed; for i in $(seq 25); do mkdir $(printf %0200d 0); cd 0*; done`)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if err := RemoveAll(dir + "/doomed"); err != nil {
		t.Fatal(err)
	}
	if left, _ := filepath.Glob(dir + "/*/*"); len(left) != 1 || left[0] != dir+"/kept/f" {
		t.Errorf("left: %q", left)
	}
}
