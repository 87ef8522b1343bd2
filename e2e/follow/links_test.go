package follow

import (
	"slices"
	"testing"
)

func TestALinkedDirectoryIsARoot(t *testing.T) {
	s := newScene(t, `mkdir -p a/b; ln -s $D/old a/b/data`)
	before := s.state(s.disk)
	s.session(`rm -rf a/b/data/*`).Says("disk/old").Omits("Nothing changed")
	s.Run("restore", "--yes", "start", "a/b/data/a.txt")
	s.prints(`ls $D/old`, "a.txt")
	s.Run("undo", "--all", "--yes")
	s.requireState(s.disk, before)
}

func TestALinkMadeDuringTheSessionIsFollowed(t *testing.T) {
	for name, script := range map[string]func(scene) string{
		"with hooks": func(s scene) string { return s.call(`ln -s $D/old data`, `sh clean.sh`) },
		"without": func(scene) string {
			return `ln -s $D/old data; until snapguard list --json | grep -q '"linked"'; do sleep 0.1; done; sh clean.sh`
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, `echo 'rm -r data/*' >clean.sh`)
			before := s.state(s.disk)
			s.session(script(s))
			s.Run("undo", "--all", "--yes")
			s.requireState(s.disk, before)
		})
	}
}

func TestALinkedDirectoryIsUnderHomesRules(t *testing.T) {
	s := newScene(t, `ln -s $D/old data; seq 9999 >data/big`)
	s.Configure("[home]\nmax_file_size = \"10kB\"\nexclude = [\"*.log\"]\n")
	s.session(s.call(`: >data/big`) + `rm data/*.*`)
	s.Run("undo", "--all", "--yes")
	s.prints(`ls data/; wc -l <data/big`, "a.txt big sub 9999")
}

func TestLinksThatMakeNoRoot(t *testing.T) {
	s := newScene(t, `mkdir node_modules ~/docs $D/pkg $D/fixed; chmod 555 $D/fixed
		for to in / /usr /usr/share /proc /tmp .. ../.. ~/docs $D/keep $D/fixed nowhere; do ln -s $to link$((++n)); done
		ln -s loop loop; ln -s $D/pkg node_modules/pkg; ln -s $D/old data; ln -s $D/old/sub inner; ln -s $PWD $D/old/back`)
	s.session(`true`).Says("Nothing changed")
	roots := slices.DeleteFunc(s.roots("linked"), func(root string) bool { return root == s.disk+"/fixed" && s.TrySh(`test -w $D/fixed`).Code == 0 })
	if !slices.Equal(roots, []string{s.disk + "/old"}) {
		t.Fatalf("the linked roots are %q, want only one", roots)
	}
}

func TestTooManyLinksAreSaid(t *testing.T) {
	s := newScene(t, `mkdir $D/d{1..40}; ln -s $D/d* .`)
	s.session(`true`).Says("more than 32 directories", "NOT protected")
}
