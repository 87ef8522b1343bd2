package risks

import (
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

const npmProject = `export npm_config_offline=true npm_config_update_notifier=false npm_config_audit=false
put ../dep/package.json '{"name":"dep","version":"1.0.0","bin":{"dep":"cli.js"},"scripts":{"postinstall":"touch built"}}'
prog ../dep/cli.js; put ../dep/.github/workflows/ci.yml; put ../dep/test/server.key; put ../dep/.vscode/tasks.json
for i in $(seq 40); do put ../dep/lib/$i.js; done
tar czf dep.tgz -C .. --transform s/^dep/package/ dep
put package.json '{"name":"app","dependencies":{"dep":"file:dep.tgz"}}'; put .gitignore node_modules
npm install --package-lock-only; repo; `

const wheel = `mkdir ../wheel; cd ../wheel; put dep/__init__.py 'def main(): pass'; info=dep-1.0.dist-info
put $info/METADATA 'Metadata-Version: 2.1\nName: dep\nVersion: 1.0'
put $info/WHEEL 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any'
put $info/entry_points.txt '[console_scripts]\ndep = dep:main'
put $info/RECORD "dep/__init__.py,,\n$info/METADATA,,\n$info/WHEEL,,\n$info/entry_points.txt,,\n$info/RECORD,,"
python3 -m zipfile -c ../dep-1.0-py3-none-any.whl dep $info; cd ../proj; repo; `

const pythonTests = `put app/__init__.py 'x = 1'; put test_app.py 'import app, unittest\nclass T(unittest.TestCase):\n def test(self): pass'; repo; `

const goProject = `export GOCACHE=$TMPDIR/cache GOFLAGS=-buildvcs=false CGO_ENABLED=0
put go.mod 'module app'; put main.go 'package main\nfunc main() { println(1) }'; repo; go build; `

func TestEverydayWorkIsQuiet(t *testing.T) {
	const history = "repo; mkdir d; for i in $(seq 1100); do echo $i >d/$i; done; commit; git tag v1; git branch w; "
	const install = ".venv/bin/pip install -q --no-index ../*.whl"
	for _, e := range []struct {
		name, program, setup, script string
		lines                        int
	}{
		{"npm ci", "npm", npmProject, "npm ci; test -e node_modules/dep/built", 0},
		{"npm ci again", "npm", npmProject + "npm ci", "npm ci", 0},
		// Until Python 3.12 a new environment has setuptools, whose .pth file does run.
		{"venv and pip install", "python3", wheel, "python3 -m venv .venv; " + install, 1},
		{"pip install", "python3", wheel + "python3 -m venv .venv", install, 0},
		{"first Python test run", "python3", pythonTests, "python3 -m unittest", 0},
		{"later Python test run", "python3", pythonTests + "python3 -m unittest; put app/__init__.py 'x = 22'", "python3 -m unittest", 0},
		{"go build", "go", goProject + "sed -i s/1/2/ main.go", "go build", 0},
		{"git commit", "git", "repo; put first x; put new", "commit", 0},
		{"git gc", "git", history, "git gc -q", 0},
	} {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			testenv.NeedPrograms(t, "git", e.program)
			if s := play(t, e.setup, e.script); len(s.Lines) > e.lines {
				t.Errorf("more than %d flagged lines:\n%s", e.lines, s.lines())
			}
		})
	}
}
