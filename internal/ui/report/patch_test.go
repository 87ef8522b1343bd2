package report

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/ui/term"
)

func (s *scene) patch(options PatchOptions) (string, *Patcher) {
	s.t.Helper()
	options.Base = workspace
	p := NewPatcher(s.from, s.to, options)
	defer p.Close()
	var out strings.Builder
	if err := p.WriteAll(s.t.Context(), &out, s.Diff.Changes); err != nil {
		s.t.Fatal(err)
	}
	return out.String(), p
}

// checkApplies has git apply the patch and take it back, and compares what git
// can express: names, bytes, link targets and the executable bit.
func (s *scene) checkApplies() string {
	s.t.Helper()
	testenv.NeedPrograms(s.t, "git")
	const list = `export LC_ALL=C; find . -name .git -prune -o -type l -printf '%p -> %l\n' -o -type f -exec sha1sum {} + | sort
		find . -name .git -prune -o -type f -perm -100 -print | sort`
	patch, _ := s.patch(PatchOptions{})
	dir := s.before + "/proj"
	original := run(s.t, dir, list, "")
	run(s.t, dir, "git apply", patch)
	if got, want := run(s.t, dir, list, ""), run(s.t, s.after+"/proj", list, ""); got != want {
		s.t.Fatalf("after git apply:\n%s\nwant:\n%s\npatch:\n%s", got, want, patch)
	}
	if !strings.Contains(patch, "120000") { // git cannot reverse a change of type, its own included.
		run(s.t, dir, "git apply -R", patch)
		if got := run(s.t, dir, list, ""); got != original {
			s.t.Fatalf("after git apply -R:\n%s\nwant:\n%s\npatch:\n%s", got, original, patch)
		}
	}
	return patch
}

func TestGitAppliesThePatch(t *testing.T) {
	const odd = `names=('a b' $'a\nb' $'\xff' -rf 中文 'q"\' $'\e[2J' $'t\tb' 'end ' 'x b/y'); mkdir -p 'x b'; `
	for name, c := range map[string]struct{ setUp, change, want string }{
		"edit":              {"seq 30 >f", "sed -i '2d;15s/$/x/;29a new' f", "+15x"},
		"no final newline":  {"printf a >f; echo b >g; printf c >h", "echo a >f; printf b >g; printf d >h", "No newline"},
		"empty files":       {": >gone; : >fills; echo x >empties", "rm gone; : >new; echo y >fills; : >empties", "new file mode"},
		"modes":             {"echo a >f; echo b >g; echo c >h", "chmod +x f g; echo x >>g; chmod 600 h", "new mode 100755"},
		"symlinks":          {"ln -s a l; ln -s b gone", "ln -sfn $'c\\xff' l; rm gone; ln -s d new", "120000"},
		"file and symlink":  {"echo a >f; ln -s x l", "rm f l; ln -s y f; echo b >l", "deleted file mode 120000"},
		"file and dir":      {"echo a >f; mkdir d; echo b >d/x", "rm -r f d; mkdir f; echo c >f/y; echo d >d", "b/f/y"},
		"symlink and dir":   {"ln -s x l; mkdir d; echo b >d/x", "rm -r l d; mkdir l; echo c >l/y; ln -s l d", "b/l/y"},
		"special files":     {"mkfifo p; echo a >f", "rm p f; mkfifo f q", "-a"},
		"renames":           {"mkdir d; echo a >d/f; echo b >'g h'", "mv d e; mv 'g h' 'i j'; chmod +x 'i j'", "rename to e/f"},
		"binary":            {"head -c 999 /dev/urandom >a; echo -e '\\0' | tee -a a >b", "echo x >>a; rm b; head -c 70000 /dev/zero >c", "GIT binary patch"},
		"crlf":              {`printf 'a\r\nb\r\n' >f`, `printf 'a\r\nc\r\n' >f`, "+c\r\n"},
		"looks like a diff": {`printf -- '-- a/x\n++ b/x\n@@ -1 +1 @@\n' >f`, `printf -- '++ b/y\n\\ No\n' >f`, "--- a/x"},
		"odd names edited":  {odd + `for n in "${names[@]}"; do echo "$n" >"./$n"; done`, odd + `for n in "${names[@]}"; do echo x >>"./$n"; done`, "中文"},
		"odd names empty":   {odd, odd + `for n in "${names[@]}"; do : >"./$n"; done`, `"b/a\012b"`},
		"odd names renamed": {odd + `for n in "${names[@]}"; do echo "$n" >"./$n"; done`, odd + `for n in "${names[@]}"; do mv "./$n" "./$n.2"; done`, "rename from -rf"},
		"in a repository":   {"git init -q; echo a >f; git add f; git commit -qm a", "echo b >f; git commit -qam b; echo x >../outside", "+b"},
		"out of .git":       {"mkdir -p sub/.git; echo a >sub/.git/f", "mv sub/.git sub/off", "new file mode"},
		"many edits":        {"seq 50000 >f", "sed -i '0~100s/$/x/' f", "@@ -49997,4 +49997,4 @@"},
	} {
		t.Run(name, func(t *testing.T) {
			patch := play(t, c.setUp, c.change).checkApplies()
			if !strings.Contains(patch, c.want) || strings.Contains(patch, ".git/") || strings.Contains(patch, "outside") {
				t.Errorf("want %q, and nothing from .git or outside, in:\n%.2000s", c.want, patch)
			}
		})
	}
}

func TestGitAppliesRandomEdits(t *testing.T) {
	s := newScene(t)
	s.copy()
	random := rand.New(rand.NewPCG(1, 2))
	for file := range 150 {
		var before, after strings.Builder
		distinct, rarity := 1+random.IntN(300), 2+random.IntN(30)
		for range random.IntN(400) {
			line, edit := fmt.Sprintln(random.IntN(distinct)), random.IntN(rarity)
			if edit != 0 {
				before.WriteString(line)
			}
			if edit != 1 {
				after.WriteString(line)
			}
		}
		for dir, text := range map[string]string{s.before: before.String(), s.after: after.String()} {
			if random.IntN(3) == 0 {
				text = strings.TrimSuffix(text, "\n")
			}
			if err := os.WriteFile(fmt.Sprint(dir, "/proj/", file), []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	s.compare().checkApplies()
}

func TestPatchLeavesOutSecretsAndHugeFiles(t *testing.T) {
	s := play(t, "echo TOKEN=old >.env; echo a >f; mkfifo pipe", `echo TOKEN=new >.env; echo b >f; truncate -s 100G huge; rm pipe; echo a >pipe
		printf -- '-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\n' >notes`)
	patch, p := s.patch(PatchOptions{Hide: s.Flags.Secret})
	says(t, patch, "# .env (modified) is left out", "# huge (added) is left out: it is larger than 16 MiB", "not TOKEN", "not b3Bl")
	if len(p.Hidden) != 2 || len(p.Omitted) != 2 {
		t.Errorf("hidden %q, omitted %q", p.Hidden, p.Omitted)
	}
	run(t, s.before+"/proj", "git apply; grep -q b f", patch)
}

func TestPatchOnATerminalIsOnlyText(t *testing.T) {
	s := play(t, ":", `printf '\e[2J\xff\n' >$'\xc2\x9b'; printf '\0' >binary`)
	patch, _ := s.patch(PatchOptions{Style: term.Style{Terminal: true}})
	says(t, patch, `+\x1b[2J\xff`, `b/\xc2\x9b`, "Binary file: 0 B → 1 B", "not \x1b", "not literal")
}
