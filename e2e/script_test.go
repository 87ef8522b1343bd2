package e2e

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/snapguard/snapguard/internal/testing/world"
)

// TestManual runs the scripts in testdata, each in a workspace that holds its files.
func TestManual(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			w := world.New(env.T().(testing.TB))
			w.Sh(`find "$1" -mindepth 1 -maxdepth 1 ! -name .tmp -exec cp -r -t . {} +`, env.WorkDir)
			env.Vars, env.Cd = append(w.Env, "WORK="+env.WorkDir), w.Work
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits STATUS PROGRAM [ARG…]
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				err := ts.Exec(args[1], args[2:]...)
				if exit, ok := errors.AsType[*exec.ExitError](err); !ok || fmt.Sprint(exit.ExitCode()) != args[0] {
					ts.Fatalf("want status %s, got %v", args[0], err)
				}
			},
			// take NAME FIELD sets $NAME to the first such field in the JSON on stdout.
			"take": func(ts *testscript.TestScript, _ bool, args []string) {
				match := regexp.MustCompile(`"` + args[1] + `": ?"([^"]*)"`).FindStringSubmatch(ts.ReadFile("stdout"))
				if match == nil {
					ts.Fatalf("stdout has no %s", args[1])
				}
				ts.Setenv(args[0], match[1])
			},
		},
	})
}
