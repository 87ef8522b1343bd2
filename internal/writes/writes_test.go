package writes

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
)

// scripts run in /w, with /h for home. In want, /w/ is left off, and a name that
// is void if it is a directory ends in a colon.
var scripts = []struct{ script, want string }{
	// Commands that only read.
	{`cat a; ls -l d; grep -r x . | head -n 3; rg x ~; find . -name '*.go'; sed -n 1p a; sleep 5; echo a b`, ``},
	{`git status; git log -- a; git diff HEAD; git branch -a; git stash list; git config user.name; git tag; git clean -n`, ``},
	{`find d -exec grep x {} +; command -v rm; sort a; awk '{print}' a; python3 x.py; tar tf a.tar; ls | xargs cat`, ``},

	// Redirections and arguments.
	{`echo A >./a 2>&1; make >>log 2>/dev/null <in; x &>both >&2`, `a: log: both:`},
	{`make | tee "/w/b" -a c`, `b: c:`},
	{`rm -rf -- -x d/ ../up ''`, `-x d /up`},
	{`prettier --write src https://example.com/a - --output=o`, `o: src:`},
	{"cat >f <<EOF\nrm no\n$(rm yes)\nEOF\nrm g", `f: yes g`},
	{`sed -i s/a/b/ f; sed -i.bak -e x -e y g; perl -pi -e x h; chmod -R 755 d`, `f: g: h: d`},
	{`mkdir -p -m 700 d; touch -d now f; rm f`, `d: f`},
	{`curl -so out https://example.com; dd if=a of=~/b; tar czf c.tgz d; tar -xf c.tgz -C e`, `out: /h/b: c.tgz: e`},
	{"apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: a b\n*** Move to: c\n+*** Add File: no\n*** End Patch\nEOF", `a b: c:`},

	// Sources and destinations.
	{`cp a b`, `b: b/a`},
	{`cp -r a d/b ~/e`, `/h/e/a /h/e/b`},
	{`mv a dir/`, `a dir: dir/a`},
	{`mv -t dir *.c`, `*.c dir/*.c`},
	{`cp -r a/. b; rsync -a c/ d; rsync e host:f; cp -T g h`, `b d h`},
	{`ln -s ../a/b`, `.: b`},

	// Directories.
	{`echo A >./a; cd docs && sed -i s/old/A/ *.md`, `a: docs/*.md:`},
	{`(cd a; rm x); rm y; cd b | cat; rm z`, `a/x y z`},
	{`cd; rm a; cd /t; cd -; rm b; pushd /p; rm c; popd; rm d`, `/h/a /h/b /p/c /h/d`},
	{`cd "$unset"; rm a /b; cd /c; rm d`, `/b /c/d`},

	// Expansions.
	{`rm ~/a "$HOME/b" ${PWD}/c $(pwd)/d '~/e' ~other/f`, `/h/a /h/b c d ~/e`},
	{`d=~/x; export e="$d/y z"; rm "${e:?}"; l="a b"; rm $l; d=no true; rm $d`, `/h/x/y z a b /h/x`},
	{`rm $unset/a d/$unset "$(date)" ${HOME%x}; d=a; read d; rm $d; cp "$unset" e/`, `e:`},
	{`rm 'a*' b\? "[c]" [!d]* e[ f\ g`, `a\* b\? \[c] [^d]* e\[ f g`},
	{`rm a.{c,h} {b,c/{d,e}} f{1..3}`, `a.c a.h b c/d c/e`},
	{`for f in a *.b; do cp "$f" "old/$f"; done`, `old/a: old/a/a old/*.b: old/*.b/*.b`},
	{`if x; then rm a; else rm b; fi; while x; do rm c; done; case x in y) rm d;; esac; f() { rm e; }; time rm g &`, `a b c d e g`},

	// Commands that run commands.
	{`bash -lc 'cd d && rm a'; rm b; sh -c 'rm "$1"' sh c; eval "rm d"`, `d/a b c d`},
	{`bash -c "rm $unset/a b"; bash script.sh c`, `b c:`},
	{"bash <<EOF\nrm a\nEOF", `a`},
	{`sudo -u me env -C d A=1 timeout 5 nice -n 3 /bin/rm a; rm b`, `d/a b`},
	{`ls | xargs -n 1 rm a; ls | xargs -I % cp % d/%; ls | xargs cp b`, `a`},
	{`find a b -name x -delete; find c -exec sed -i x {} \; ; find -delete`, `a b c .`},

	// Git.
	{`git add a; git commit -m 'b c'`, `.git`},
	{`git -C ../o -c a=b reset --hard; cd d; git branch -D x`, `/o/.git d/.git`},
	{`git checkout main -- a; git restore b; git restore --staged c; git rm --cached d`, `a .git b`},
	{`git clone https://example.com/a.git; git init b; git worktree add -b x ../c`, `a b: b/.git /c .git`},

	// A shell runs what comes before a syntax error.
	{"rm a\nrm 'b", `a`},
}

func brief(names []Name) string {
	var words []string
	for _, name := range names {
		text := strings.TrimPrefix(name.Pattern, "/w/")
		if text == "/w" {
			text = "."
		}
		if name.UnlessDir {
			text += ":"
		}
		words = append(words, text)
	}
	return strings.Join(words, " ")
}

func TestScripts(t *testing.T) {
	for _, c := range scripts {
		if got := brief(Call{Dir: "/w", Script: c.script}.Names("/h")); got != c.want {
			t.Errorf("%s\ngot  %s\nwant %s", c.script, got, c.want)
		}
	}
}

func TestCalls(t *testing.T) {
	for _, c := range []struct {
		call       Call
		home, want string
	}{
		{Call{Dir: "/w", Files: []string{"a", "/b/../c", "app/[id].tsx", "~/d"}}, "/h", `a: /c: app/\[id].tsx: /h/d:`},
		{Call{Dir: "/w", Argv: []string{"rm", "$a", "*"}}, "/h", `$a \*`},
		{Call{Dir: "/w", Argv: []string{"bash", "-lc", "rm *"}}, "/h", `*`},
		{Call{Dir: "/[x]", Script: "rm * ~/a"}, "/h?", `/\[x]/* /h\?/a`},
		{Call{Script: "rm a ~/b /c"}, "", `/c`},
	} {
		if got := brief(c.call.Names(c.home)); got != c.want {
			t.Errorf("%+v\ngot  %s\nwant %s", c.call, got, c.want)
		}
	}
}

func TestLimits(t *testing.T) {
	var many strings.Builder
	for i := range 2 * MaxNames {
		fmt.Fprintf(&many, " f%d", i)
	}
	for name, c := range map[string]struct {
		script string
		want   int
	}{
		"many names":        {"rm" + many.String(), MaxNames},
		"a long script":     {"rm a #" + strings.Repeat("x", MaxScript), 0},
		"a long name":       {"rm a " + strings.Repeat("x", maxElement+1), 1},
		"a doubling value":  {"rm a; v=xx" + strings.Repeat("; v=$v$v", 100), 1},
		"many braces":       {"rm a; echo " + strings.Repeat("{a,b}", 1000), 1},
		"nested loops":      {"rm a; " + strings.Repeat("for i in 1 2 3 4; do ", 40) + ":" + strings.Repeat("; done", 40), 1},
		"endless recursion": {`rm a; s='eval "$s"; eval "$s"; eval "$s"; eval "$s"'; eval "$s"`, 1},
		"deep nesting":      {"rm a\n" + strings.Repeat("$(", 100_000), 1},
	} {
		t.Run(name, func(t *testing.T) {
			if got := len(Call{Dir: "/w", Script: c.script}.Names("/h")); got != c.want {
				t.Errorf("%d names, want %d", got, c.want)
			}
		})
	}
}

func TestSplit(t *testing.T) {
	for pattern, want := range map[string][2]string{
		`/a/b`: {"/a/b", ""}, `/a\*/b*/c`: {"/a*", "b*/c"}, `/[ab]`: {"/", "[ab]"}, `/`: {"/", ""},
	} {
		if fixed, rest := Split(pattern); [2]string{fixed, rest} != want {
			t.Errorf("%s: got %q and %q, want %q", pattern, fixed, rest, want)
		}
	}
}

func FuzzNames(f *testing.F) {
	for _, c := range scripts {
		f.Add(c.script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		if got := Unescape(Escape(script)); got != script {
			t.Errorf("escaping gives back %q", got)
		}
		names, targets := Call{Dir: "/w", Script: script}.Read("/h")
		for i, target := range targets {
			if !isStorable(target.Pattern) || path.Clean(target.Pattern) != target.Pattern || i >= maxTargets {
				t.Errorf("target %d is %q", i, target.Pattern)
			}
		}
		for i, name := range names {
			_, err := path.Match(name.Pattern, "")
			isRepeated := slices.ContainsFunc(names[:i], func(other Name) bool { return other.Pattern == name.Pattern })
			if err != nil || !path.IsAbs(name.Pattern) || path.Clean(name.Pattern) != name.Pattern || isRepeated || i >= MaxNames {
				t.Errorf("name %d is %q: %v", i, name.Pattern, err)
			}
		}
	})
}

func BenchmarkNames(b *testing.B) {
	call := Call{Dir: "/w", Script: `cd src && sed -i s/a/b/ *.go && go test ./... 2>&1 | tail -n 20 >"$HOME/log"`}
	for b.Loop() {
		call.Names("/h")
	}
}
