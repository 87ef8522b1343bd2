package treecmp

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func sh(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestSeesEachDifference(t *testing.T) {
	testenv.NeedPrograms(t, "setfattr", "setfacl")
	const setUp = `
		mkdir d; echo one >f; ln f hard; ln -s f link; truncate -s 100G huge; truncate -s 1M sparse
		echo one >closed; chmod 000 closed; touch -h -d @1 * .`
	for _, c := range []struct{ script, want string }{
		{"echo two >f; touch -d @1 f", `"f": content`},
		{"chmod 600 closed; echo two >closed; chmod 000 closed; touch -d @1 closed", `"closed": content`},
		{"echo x | dd of=huge bs=1G seek=50 conv=notrunc", `"huge": content`},
		{"head -c 1M /dev/zero >sparse", `"sparse": holes`},
		{"truncate -s 5 f", `"f": size`},
		{"chmod u+s f", `"f": mode`},
		{"touch -h -d @1.000000001 link", `"link": mtime`},
		{"touch d", `"d": mtime`},
		{"ln -sfn d link", `"link": content`},
		{"rm hard; cp -a f hard", `"hard": first hard link`},
		{"setfattr -n user.a d", `"d": xattrs`},
		{"setfacl -m u:1234:r f", `"f": xattrs`},
		{"rmdir d; mkfifo d", `"d": type`},
		{"rmdir d", `"d" is missing`},
		{"cd d; for i in $(seq 25); do mkdir $(printf %0200d 0); cd 0*; done; touch deep", `/deep" should not exist`},
	} {
		dir := testenv.Dir(t)
		sh(t, dir, setUp)
		before := Read(t, dir)
		Check(t, before, dir)
		sh(t, dir, c.script)
		if got := strings.Join(Diff(before, Read(t, dir)), "\n"); !strings.Contains(got, c.want) {
			t.Errorf("after %s, want %s in:\n%s", c.script, c.want, got)
		}
	}
}

func TestRandomTreesFollowTheirSeed(t *testing.T) {
	for seed := range uint64(8) {
		var before, after [2]Tree
		for i := range 2 {
			dir := testenv.Dir(t)
			Populate(t, dir, seed, 40)
			before[i] = Read(t, dir)
			Damage(t, dir, seed, 40)
			after[i] = Read(t, dir)
		}
		if changes := Changes(after[0], after[1]); len(changes) > 0 {
			t.Errorf("seed %d gave two trees: %q", seed, changes)
		}
		if len(before[0]) < 30 || len(Changes(before[0], after[0])) < 5 {
			t.Errorf("seed %d did too little", seed)
		}
	}
}
