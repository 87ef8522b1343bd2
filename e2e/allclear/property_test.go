package allclear

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// victims are files of every standing, from home: covered, large, excluded, unreadable,
// in a cache, state, and outside every root.
var victims = strings.Fields(`proj/src/f proj/src/deep/g proj/x.iso proj/data/f proj/data/deep/f proj/src/locked proj/shut/f
	.bashrc .app/rc Documents/f Documents/deep/f Documents/big .app/big Documents/x.iso Documents/locked Videos/f Videos/deep/f
	.cache/deep/f tagged/f .claude/projects/p/t.jsonl .claude/projects/p/memory/m.md .claude/shell-snapshots/s .bash_history
	.mozilla/firefox/p/places ../elsewhere/f`)

// caches are what "caches aside" may pass over.
var caches = []string{".cache", "tagged"}

// harms are done to the file $f, in the directory $d.
var harms = []string{
	`rm -f $f`, `: >$f`, `echo more >>$f`, `echo X | dd of=$f conv=notrunc status=none`, `truncate -s 20K $f`, `chmod 640 $f`, `chmod 0 $f`,
	`mv $f $f.moved`, `mv $f Documents/arrived`, `echo new >$f.new`, `truncate -s 20K $f.huge`, `rm -f $f; mkdir $f`, `ln -sf a $f`,
	`rm -f $f; ` + tag + `$d/CACHEDIR.TAG`, `[ $d = . -o $d = proj ] || rm -rf $d`, `[ $d = . -o $d = proj ] || chmod 0 $d`,
}

// Whatever changed inside a root is either taken back or named, and no all-clear is
// printed over it. SNAPGUARD_TEST_SEED moves on to other seeds.
func TestRandomDamageIsTakenBackOrNamed(t *testing.T) {
	first, _ := strconv.Atoi(os.Getenv("SNAPGUARD_TEST_SEED"))
	for seed := first; seed < first+testenv.Seeds(len(victims)); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { tryDamage(t, seed) })
	}
}

func tryDamage(t *testing.T, seed int) {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	// In half of the worlds no directory is unknown, so that an all-clear is within reach.
	files := slices.Clone(victims)
	chosen := []string{victims[seed%len(victims)]}
	if random.IntN(2) == 0 {
		files = slices.DeleteFunc(files, func(f string) bool { return isBelow(f, "proj/data", "proj/shut", "Videos") && f != chosen[0] })
	}
	w := begin(t, `cd; for f in `+strings.Join(files, " ")+`; do mkdir -p $(dirname $f); seq 50 >$f; done
		truncate -s 9K Documents/big .app/big; `+tag+`tagged/CACHEDIR.TAG; chmod 200 */locked proj/src/locked; [ ! -d proj/shut ] || chmod 300 proj/shut`)
	for random.IntN(2) == 0 {
		chosen = append(chosen, files[random.IntN(len(files))])
	}
	script := "cd; set +e"
	for _, f := range chosen {
		script += fmt.Sprintf("\nf=%s d=%s; %s", f, filepath.Dir(f), harms[random.IntN(len(harms))])
	}
	t.Log(script)
	read := func() treecmp.Tree { return treecmp.Read(t, w.Home, ".local") }
	before := read()
	changed := func() (paths []string) {
		for path := range treecmp.Changes(before, read()) {
			if !isBelow(path, caches...) {
				paths = append(paths, w.Home+"/"+path)
			}
		}
		return paths
	}
	check := func(args ...string) {
		t.Helper()
		r := w.Try(append(args, "--json")...)
		told := world.Decode[struct {
			Verdict          verdict
			Changes, Skipped world.Paths
		}](r)
		v, left := told.Verdict, changed()
		var named []string
		for _, path := range slices.Concat(told.Skipped, v.Unsaved, v.Left, v.State, v.NotCompared) {
			named = append(named, path.String())
		}
		for _, path := range left {
			// A directory that should not be there stays for the sake of what is named in it.
			holdsNamed := slices.ContainsFunc(named, func(inner string) bool { return isBelow(inner, path) })
			if v.Result == "clear" || !told.Changes.Has(path) && !isBelow(path, named...) && !holdsNamed {
				t.Fatalf("%s has changed, and is not named: %s", path, r)
			}
		}
		if again := w.Try(args...); len(left) > 0 {
			again.Omits(allClears...)
		}
	}

	summary := w.Wrap(script + "\ntrue")
	if len(changed()) > 0 {
		summary.Omits(allClears...)
	} else {
		summary.Omits("Nothing changed.") // There are caches.
	}
	check("diff")
	check([][]string{{"undo", "--yes"}, {"undo", "--yes", "--all"}, {"restore", "--yes", "--all", "start"}}[random.IntN(3)]...)
}

func isBelow(path string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(path+"/", dir+"/") })
}
