package e2e

import (
	"maps"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// A mishap is damage that a restore must take back exactly.
type mishap struct{ name, setUp, damage string }

const (
	wipe  = `chmod -R u+rwx .; find . -mindepth 1 -delete`
	links = `mkdir d e; echo one >a; ln a d/b; ln a e/c; echo one >twin; touch -r a twin` + "\n"
	deep  = `for i in $(seq 25); do mkdir -p $(printf %0200d 0); cd 0*; done` + "\n"
)

var mishaps = []mishap{
	{"everything removed from a repository", repository, `rm -rf ./* ./.[!.]*`},
	{"git reset and clean", repository, `git reset -q --hard; git clean -qfdx`},
	{"no repository", `echo a >a; echo b >b`, `rm a`},
	{"a file becomes a directory", `echo db >app.db`, `rm app.db; mkdir app.db; echo x >app.db/x`},
	{"a directory becomes a file", `mkdir app.db; echo x >app.db/x`, `rm -r app.db; echo db >app.db`},
	{
		"sed -i on a hard link, a symlink and a file with xattrs",
		`echo old | tee a target x; ln a hard; ln -s target link; setfattr -n user.k -v v x; setfacl -m u:1234:r x`,
		`sed -i s/old/new/ hard link x`,
	},
	{"a nested repository disabled", `mkdir sub; cd sub` + repository, `mv sub/.git sub/.git_disabled`},
	{"a new empty directory", `mkdir public`, `mkdir public/blog`},
	{"same size and mtime", `echo one >f`, `touch -r f "$TMPDIR/t"; echo two >f; touch -r "$TMPDIR/t" f`},
	{"two files of one size and mtime swapped", `echo one >a; echo two >b; touch -r a b`, `mv a t; mv b a; mv t b`},
	{"only mtimes", `mkdir d; echo a >a; ln -s a l`, `touch -h -d @5 a d l .`},
	{"times far from now", `touch -d 1902-01-01 old; touch -d @0 zero; touch -d '2400-01-01 00:00:00.123456789' new`, wipe},

	{"hard links removed", links, wipe},
	{"one hard link removed", links, `rm d/b`},
	{"the first hard link removed", links, `rm a`},
	{"a hard link written through", links, `echo two >>d/b`},
	{"a hard link's mode", links, `chmod 600 e/c`},
	{"a hard link replaced by an equal copy", links, `cp -a a t; mv t d/b`},
	{"equal files linked together", links, `ln -f a twin`},
	{"a hard link becomes a directory", links, `rm a d/b; mkdir a d/b; echo x >a/x`},
	{"a new hard link", links, `ln twin d/new`},
	{"hard links to a symlink and a FIFO", `ln -s x l; ln l l2; mkfifo p; ln p p2`, wipe},

	{"a directory of mode 555 removed", `mkdir -p ro/in; echo a >ro/in/a; chmod 444 ro/in/a; chmod 555 ro/in ro`, wipe},
	{"changes in a directory of mode 555", `mkdir ro; echo a >ro/a; chmod 555 ro`, `chmod 755 ro; rm ro/a; echo b >ro/b; chmod 555 ro`},
	{"a new read-only tree", ``, `mkdir -p mod/pkg; echo a >mod/pkg/a; chmod -R a-w mod`},
	{"a read-only workspace", `echo a >a`, `rm a; echo b >b; chmod 555 .`},
	{"chmod -R 777", repository, `chmod -R 777 .`},
	{"setuid, setgid and sticky", `echo a >a; mkdir g t g/plain; chmod 6755 a; chmod 2775 g; chmod 1777 t`, wipe},
	{"xattrs on a read-only file", `echo a >a; setfattr -n user.k -v v a; chmod 400 a`, `chmod 600 a; setfattr -n user.k -v w a; setfattr -n user.n a; chmod 400 a`},
	{"an ACL and an xattr on a read-only file", `echo a >a; setfattr -n user.k -v v a; setfacl -m u:1234:r a; chmod 444 a`, wipe},
	{"a default ACL is not inherited by what comes back", `mkdir -p d/sub; echo a >d/a; setfacl -d -m u:1234:rwx d`, `rm -r d/*`},
	{"a new default ACL", `mkdir d; echo a >d/a`, `setfacl -d -m u:1234:rwx . d; rm d/a`},

	{
		"odd names",
		`for n in 中文.txt $'a\nb' $'\xff' -rf $(printf %0255d 0) $'\e[2J' ' ' '*' '\' ...; do echo "$n" >"./$n"; done; ln -s $'\xfe\xff' link`,
		wipe + `; touch $'\xfe' ./--help`,
	},
	{"a name of 255 bytes rewritten", `echo a >$(printf %0255d 0)`, `echo b >>0*`},
	{"a symlink with the longest target", `ln -s $(printf %01000d 0) l`, `ln -sfn x l`},
	{"a path beyond PATH_MAX removed", deep + `echo deep >f; ln f g; ln -s f l; setfattr -n user.k -v v f`, `rm -rf 0*`},
	{"a path beyond PATH_MAX edited", deep + `echo deep >f`, deep + `echo more >>f; mkdir new`},
	{"a new path beyond PATH_MAX", ``, deep + `echo deep >f`},
	{"1,100 directories deep", `mkdir -p $(printf 'd/%.0s' $(seq 1100))`, `rm -rf d`},
	{"a sparse file of 100 GB", `truncate -s 100G f; cp f g; echo middle | dd of=g bs=1M seek=50000 conv=notrunc`, `rm f; echo x >>g`},
	{"a large file edited in the middle", `head -c 12M /dev/urandom >f`, `echo x | dd of=f bs=1M seek=6 conv=notrunc`},
	{"a FIFO in a new directory", ``, `mkdir d; mkfifo d/pipe`},
	{"a file becomes a FIFO", `echo a >a; mkfifo p`, `rm a p; mkfifo a; echo p >p`},
	{"directories moved out of their parent", `mkdir -p a/d a/g; echo 1 >a/d/f; echo 2 >a/g/f`, `mv a/d d; mv a/g d; rmdir a`},
	{"a directory and its child trade places", `mkdir -p a/b; echo 1 >a/b/f`, `mv a/b t; mv a t/b; mv t a`},
	{"an empty root", ``, `mkdir d; echo a >d/a`},
	{"lock files that are not git's", `touch Cargo.lock yarn.lock; mkdir objects; echo a >objects/a`, `rm *.lock; echo b >objects/b`},
	{"names like a database's that are not", `echo a >notes; echo b >notes-wal; echo c >x-journal`, wipe},
	{"a cache tag in a workspace", `mkdir target; echo 'Signature: 8a477f597d28d172789f06886806bc55' >target/CACHEDIR.TAG; echo o >target/o`, wipe},
}

func TestRestoreIsExact(t *testing.T) {
	for _, m := range mishaps {
		t.Run(m.name, func(t *testing.T) {
			w := begin(t, m.setUp)
			roundTrip(w, func() { w.Sh(m.damage) })
		})
	}
}

// roundTrip requires that diff lists the damage, that a restore takes it back,
// that a second one finds nothing to do, and that the first can be taken back.
func roundTrip(w *world.World, damage func()) {
	w.T.Helper()
	want, id := mark(w)
	w.Check(want)
	damage()
	damaged := w.Tree()
	checkChanges(w, w.Diff(id), treecmp.Changes(want, damaged))

	done := w.Restore(id)
	w.Check(want)
	if again := w.Restore(id); len(again.Written)+len(again.Removed) > 0 {
		w.T.Errorf("a second restore wrote %q and removed %q", again.Written, again.Removed)
	}
	w.Check(want)

	if done.Safety != "" {
		w.Restore(done.Safety)
	}
	if slices.ContainsFunc(slices.Collect(maps.Keys(want)), isObjectStore) {
		treecmp.Equal(w.T, damaged.Without(".git", "sub"), w.Tree().Without(".git", "sub"))
	} else {
		w.Check(damaged)
	}
}

// isObjectStore finds the repositories, which keep the objects that they gained.
func isObjectStore(path string) bool { return path == ".git/objects" || path == "sub/.git/objects" }

func TestHoleFilledWithZeros(t *testing.T) {
	w := begin(t, `truncate -s 4M f; touch -d @1 f`)
	want, id := mark(w)
	w.Sh(`head -c 4M /dev/zero >f; touch -d @1 f`)
	w.Restore(id)
	w.Check(want)
}

func TestSocketInANewDirectory(t *testing.T) {
	w := begin(t, ``)
	want, id := mark(w)
	w.Sh(`mkdir d`)
	if err := unix.Mknod(w.Path("d/socket"), unix.S_IFSOCK|0o755, 0); err != nil {
		t.Fatal(err)
	}
	w.Snapshot()
	w.Restore(id)
	w.Check(want)
}

func TestDirectoriesComeAndGoDuringTheWalk(t *testing.T) {
	w := begin(t, `mkdir still busy; echo a >still/a`)
	want := w.Tree().Only("still")
	stop := untilPause(w, w.Shell(`
		while [ ! -e "$TMPDIR/stop" ]; do
			mkdir -p busy/{a,b,c}/{d,e}; echo x | tee busy/{a,b,c}/{d,e}/f >/dev/null; rm -r busy/*; touch busy/{a,b}; rm busy/*
		done &`+pause+`touch "$TMPDIR/stop"; wait`))
	var last world.Snapshot
	for range 8 {
		last = snapshotAfter(w, last)
		for _, gap := range last.Uncovered {
			if gap.Reason != "changing" {
				t.Errorf("a path that went away is not a gap of that kind: %+v", gap)
			}
		}
	}
	stop().Exits(0)
	w.Sh(`rm -r still`)
	asListed(w.Try("restore", "--json", "--yes", last.ID))
	treecmp.Equal(t, want, w.Tree().Only("still"))
}

func TestWriteThroughMmap(t *testing.T) {
	w := begin(t, `head -c 4096 /dev/zero >f`)
	fd := must[int](t)(unix.Open(w.Path("f"), unix.O_RDWR|unix.O_CLOEXEC, 0))
	page := must[[]byte](t)(unix.Mmap(fd, 0, 4096, unix.PROT_WRITE, unix.MAP_SHARED))
	page[0] = 1
	w.Snapshot()
	w.Snapshot()
	page[0] = 2 // The page may be dirty already, and then no timestamp moves.
	want, id := mark(w)
	must[bool](t)(unix.Close(fd) == nil, unix.Munmap(page))
	w.Sh(`rm f`)
	w.Restore(id)
	w.Check(want)
}
