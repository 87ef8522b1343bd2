package watcher

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A rig is a watched root, and the token of the last question about it.
type rig struct {
	*testing.T
	*Watcher
	root, token string
}

// newRig runs script in a new root, and then watches it.
func newRig(t *testing.T, maxWatches int, script string) *rig {
	r := &rig{T: t, root: filepath.Join(testenv.Dir(t), "above", "root")}
	testenv.Must(r, os.MkdirAll(r.root, 0o755))
	r.sh(script)
	r.Watcher = New(Options{Dir: testenv.Dir(t), MaxWatches: maxWatches})
	t.Cleanup(r.Close)
	r.watch(snap.Rules{Root: r.root})
	return r
}

func (r *rig) sh(script string) {
	r.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir = r.root
	if out, err := cmd.CombinedOutput(); err != nil {
		r.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (r *rig) watch(roots ...snap.Rules) {
	testenv.Must(r, r.Watch(roots))
	r.settle()
}

// settle takes a token from when the scan has done all that it can.
func (r *rig) settle() {
	for range 2 {
		r.ask()
		testenv.Eventually(r, "the scan ends", func() bool { return !r.Stats().Scanning })
	}
	r.ask()
}

// ask returns the changes as "all", or as sorted paths with /** after a tree.
func (r *rig) ask() string {
	var changes backends.Changes
	testenv.Eventually(r, "the cookie comes in time", func() bool {
		changes = r.Since(r.Context(), r.root, r.token)
		return changes.Token != ""
	})
	r.token = changes.Token
	return r.words(changes)
}

func (r *rig) words(changes backends.Changes) string {
	if changes.All {
		return "all"
	}
	var words []string
	for _, dir := range changes.Dirs {
		words = append(words, "."+strings.TrimPrefix(dir, r.root))
	}
	for _, tree := range changes.Trees {
		words = append(words, "."+strings.TrimPrefix(tree, r.root)+"/**")
	}
	slices.Sort(words)
	return strings.Join(slices.Compact(words), " ")
}

func (r *rig) expect(want string) {
	r.Helper()
	if got := r.ask(); got != want {
		r.Errorf("changed: %q, want %q", got, want)
	}
}

func TestReportsWhatChangedAndNoMore(t *testing.T) {
	for script, want := range map[string]string{
		"cat a/b/f; ls -R":                        "",
		"echo more >>a/b/f":                       "./a/b",
		"chmod 600 a/b/f":                         "./a/b",
		"touch -d yesterday a/b":                  "./a ./a/b",
		"mv a/b/f c/g":                            "./a/b ./c",
		"mkdir -p c/d/e/f; touch c/d/e/f/g":       "./c ./c/d/**",
		"mv c ../c; mkdir c":                      ". ./c/**",
		"cd ..; rm -r root; mkdir -p root/a/b":    "all",
		"cd ..; mv root old; cp -a old root":      "all",
		"cd ..; mv root old; mv old root":         "all",
		"cd ../..; mv above old; cp -a old above": "all",
	} {
		t.Run(script, func(t *testing.T) {
			r := newRig(t, 0, "mkdir -p a/b c; echo x >a/b/f")
			r.sh(script)
			r.expect(want)
			r.settle()
			r.expect("")
			r.sh("touch a/b/later")
			r.expect("./a/b")
		})
	}
}

func TestMovedDirectoriesAreFollowed(t *testing.T) {
	r := newRig(t, 0, "mkdir -p a/b/deep c/d x/1 y/2")
	r.sh("mv a/b c/b; mv c/d ../d")
	testenv.Must(r, unix.Renameat2(unix.AT_FDCWD, r.root+"/x", unix.AT_FDCWD, r.root+"/y", unix.RENAME_EXCHANGE))
	r.settle()
	r.sh("touch c/b/deep/f ../d/f x/2/f y/1/f")
	r.expect("./c/b/deep ./x/2 ./y/1")
	if got := r.Stats().Watches; got != 9 {
		t.Errorf("%d watches for 9 directories", got)
	}
}

func TestOldTokensStayGoodAndForeignOnesAreRefused(t *testing.T) {
	r := newRig(t, 0, "mkdir a b")
	old := r.token
	r.sh("touch a/f")
	r.expect("./a")
	r.sh("touch b/f")
	r.token = old
	r.expect("./a ./b")
	for _, r.token = range []string{"", "nonsense", old + "999", newRig(t, 0, "").token} {
		r.expect("all")
	}
	if changes := r.Since(t.Context(), filepath.Dir(r.root), r.token); !changes.All {
		t.Errorf("a path above the root gave %+v", changes)
	}
}

func TestWritesThroughMmap(t *testing.T) {
	r := newRig(t, 0, "mkdir $'a\\nb'; echo hello >$'a\\nb/f'")
	f, err := os.OpenFile(r.root+"/a\nb/f", os.O_RDWR, 0)
	testenv.Must(r, err)
	r.expect("./a\nb")
	pages, err := unix.Mmap(int(f.Fd()), 0, 5, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	testenv.Must(r, err)
	f.Close()
	for range 2 {
		pages[0]++
		if got := r.ask(); !strings.Contains(got, "./a\nb") {
			t.Errorf("changed while mapped: %q", got)
		}
	}
	pages[0]++
	testenv.Must(r, unix.Munmap(pages))
	r.expect("./a\nb")
	r.expect("")
}

func TestAnotherProcessIsLookedAtAgainOnceItHasRun(t *testing.T) {
	r := newRig(t, 0, "mkdir a b; touch a/f b/f")
	cmd := exec.Command("bash", "-c", "exec 3<>a/f; read; exec 4<>b/f; read")
	cmd.Dir = r.root
	in, err := cmd.StdinPipe()
	testenv.Must(r, err)
	testenv.Must(r, cmd.Start())
	for _, want := range []string{"./a", "./a ./b"} {
		testenv.Eventually(t, want+" is reported", func() bool { return r.ask() == want })
		r.expect(want)
		fmt.Fprintln(in)
	}
	testenv.Must(r, cmd.Wait())
}

func TestWhatHasNoWatchIsAlwaysWalked(t *testing.T) {
	r := newRig(t, 3, "mkdir -p a/b/c/d")
	r.expect("./a/b/c/**")
	r.expect("./a/b/c/**")
	r.sh("mv a/b/c c; rm -r a")
	r.settle()
	r.sh("touch c/d/f")
	r.expect("./c/d")
}

func TestHalfOfTheWatchesAreLeft(t *testing.T) {
	text, err := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	if err != nil {
		t.Fatal(err)
	}
	all, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	if got := New(Options{}).Stats().MaxWatches; got == 0 || got > all/2 {
		t.Errorf("takes %d of %d", got, all)
	}
}

func TestEarlierRootsGetTheWatches(t *testing.T) {
	r := newRig(t, 3, "mkdir -p {a,m,z}/sub")
	r.watch(snap.Rules{Root: r.root + "/m"}, snap.Rules{Root: r.root})
	r.expect("./a/** ./z/**")
	r.sh("touch m/sub/f")
	r.expect("./a/** ./m/sub ./z/**")
}

func TestExcludedDirectoriesGetNoWatch(t *testing.T) {
	r := newRig(t, 0, "mkdir -p {.cache,store,build,target,src}/sub; touch target/CACHEDIR.TAG")
	rules := snap.Rules{Root: r.root, Home: r.root, InHome: true, Exclude: []string{"build/"}, Hidden: []string{r.root + "/store"}}
	r.watch(rules)
	if got := r.Stats().Watches; got != 3 {
		t.Errorf("%d watches, want those of the root, src and src/sub", got)
	}
	stop, err := r.Serve()
	testenv.Must(r, err)
	defer stop()
	// A capture with other rules must not take them for unchanged.
	r.expectFrom(Client{Dir: r.opts.Dir}, "./.cache/** ./build/** ./store/** ./target/**")
	r.expectFrom(Client{Dir: r.opts.Dir, Rules: rules}, "./target/**")
}

// overflow makes the kernel drop the events of lost, by keeping the watcher from
// reading those of a flood in dir.
func (r *rig) overflow(dir string, lost func()) {
	testenv.Eventually(r, "the scan ends", func() bool {
		r.Since(r.Context(), r.root, "")
		return !r.Stats().Scanning
	})
	text, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	testenv.Must(r, err)
	limit, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	r.mu.Lock()
	defer r.mu.Unlock()
	var files [2]*os.File // Two, since a repeated event is merged.
	for i := range files {
		files[i], err = os.Create(fmt.Sprint(dir, "/flood", i))
		testenv.Must(r, err)
		defer files[i].Close()
	}
	for i := range limit + 10000 { // The reader takes one bufferful before it waits for the lock.
		_, err := files[i%2].WriteAt([]byte("x"), 0)
		testenv.Must(r, err)
	}
	lost()
}

func TestOverflowMeansAFullWalk(t *testing.T) {
	r := newRig(t, 0, "mkdir a b")
	r.overflow(r.root+"/a", func() { r.sh("touch b/lost") })
	r.expect("all")
	if got := r.Stats().Overflows; got != 1 {
		t.Errorf("%d overflows", got)
	}
	r.settle()
	r.sh("touch b/f")
	r.expect("./b")
}

func TestNoCookieMeansAFullWalk(t *testing.T) {
	r := newRig(t, 0, "")
	// A file that is there already raises no event, as if that were late.
	testenv.Must(r, os.WriteFile(fmt.Sprint(r.opts.Dir, "/", cookiePrefix, r.cookies+2), nil, 0o600))
	r.expect("") // The event of its creation has been read by now.
	if changes := r.Since(t.Context(), r.root, r.token); !changes.All || r.Stats().LateCookies == 0 {
		t.Errorf("got %+v, %+v", changes, r.Stats())
	}
	r.expect("")
}

// TestMounts runs itself again in a mount namespace of its own.
func TestMounts(t *testing.T) {
	const inside = "SNAPGUARD_TEST_UNSHARED"
	if os.Getenv(inside) == "" {
		testenv.Need(t, exec.Command("unshare", "-Urm", "true").Run() == nil, "unshare, and user namespaces")
		cmd := exec.Command("unshare", "-Urm", os.Args[0], "-test.run=^TestMounts$")
		cmd.Env = append(os.Environ(), inside+"=1", "SNAPGUARD_TEST_AS_ROOT=1")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	r := newRig(t, 0, "mkdir -p a/m/under b/foreign")
	r.sh("mount -t tmpfs none a/m; mkdir a/m/over")
	r.expect("./a ./a/m/**")
	r.settle()
	r.sh("touch a/m/over/f; mount -t ramfs none b/foreign")
	r.expect("./a ./a/m/over ./b ./b/foreign/**")
	r.sh("umount a/m")
	r.settle()
	r.sh("touch a/m/under/f")
	r.expect("./a/m/under ./b ./b/foreign/**")
	r.sh("umount b/foreign")
}
