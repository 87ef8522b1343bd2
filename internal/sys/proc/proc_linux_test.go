package proc

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

var self = Process(os.Getpid())

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// create returns a new file of one byte, open for writing.
func create(t *testing.T, dir, name string) (*os.File, Inode) {
	f := must(os.Create(filepath.Join(dir, name)))
	t.Cleanup(func() { f.Close() })
	must(f.WriteString("x"))
	var st unix.Stat_t
	if err := unix.Fstat(int(f.Fd()), &st); err != nil {
		t.Fatal(err)
	}
	return f, Inode{Device: st.Dev, Number: st.Ino}
}

func TestThisProcessIsSeen(t *testing.T) {
	if !slices.Contains(must(All()), self) {
		t.Error("it is not listed")
	}
	if status := must(self.Status()); int(status.Parent) != os.Getppid() || status.Name == "" {
		t.Errorf("its status is %+v", status)
	}
	if must(self.CPUTime()) <= 0 {
		t.Error("it has not run")
	}
}

func TestOnlyWritersAreListed(t *testing.T) {
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	written, inode := create(t, dir, "written")
	closed, _ := create(t, dir, "read")
	closed.Close()
	defer must(os.Open(closed.Name())).Close()

	files := slices.DeleteFunc(must(self.OpenForWriting()), func(f OpenFile) bool { return filepath.Dir(f.Path) != dir })
	if len(files) != 1 || files[0].Path != written.Name() || must(files[0].Inode()) != inode {
		t.Errorf("got %+v, want only %s", files, written.Name())
	}
}

func TestOnlySharedMappingsAreListed(t *testing.T) {
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	shared, inode := create(t, dir, "a shared file")
	private, _ := create(t, dir, "private")
	for f, flag := range map[*os.File]int{shared: unix.MAP_SHARED, private: unix.MAP_PRIVATE} {
		memory := must(unix.Mmap(int(f.Fd()), 0, 1, unix.PROT_READ|unix.PROT_WRITE, flag))
		t.Cleanup(func() { _ = unix.Munmap(memory) })
	}
	got := slices.DeleteFunc(self.SharedMappings(), func(m Mapping) bool { return filepath.Dir(m.Path) != dir })
	if want := []Mapping{{Inode: inode.Number, Path: shared.Name()}}; !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func FuzzSharedMappings(f *testing.F) {
	f.Add([]byte("7f00-7f01 rw-s 00000000 08:01 12 /a/b c\n7f01-7f02 rw-p 00000000 00:00 0\n"))
	f.Fuzz(func(t *testing.T, list []byte) {
		for _, m := range parseSharedMappings(list) {
			if m.Path != "" && m.Path[0] != '/' || strings.Contains(m.Path, "\n") {
				t.Errorf("%q is not a path from one line", m.Path)
			}
		}
	})
}

func FuzzStatus(f *testing.F) {
	f.Add("sh) R 9 (x")
	f.Fuzz(func(t *testing.T, name string) {
		_, _ = parseStatus(name) // It must not panic.
		got, err := parseStatus("7 (" + name + ") S 1 7 7\n")
		if want := (Status{Name: name, State: 'S', Parent: 1}); err != nil || got != want {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	})
}
