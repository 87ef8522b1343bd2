package watcher

import (
	"bufio"
	"bytes"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/sys/socket"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

func (r *rig) expectFrom(c Client, want string) {
	r.Helper()
	var changes backends.Changes
	testenv.Eventually(r, "the answer comes in time", func() bool {
		changes = c.Since(r.Context(), r.root, r.token)
		return changes.Token != ""
	})
	if got := r.words(changes); got != want {
		r.Errorf("changed: %q, want %q", got, want)
	}
}

func TestSocketInALongAndSealedPath(t *testing.T) {
	r := newRig(t, 0, `mkdir $'\xff'`)
	seal := filepath.Join(testenv.Dir(t), strings.Repeat("long", 50))
	dir := filepath.Join(seal, "store")
	testenv.Must(r, os.MkdirAll(dir, 0o700))
	testenv.Must(r, os.WriteFile(dir+"/socket", nil, 0o600)) // As a killed daemon leaves it.
	testenv.Must(r, os.Chmod(seal, 0o100))
	r.Watcher = New(Options{Dir: dir})
	defer r.Close()
	r.watch(snap.Rules{Root: r.root})
	stop, err := r.Serve()
	testenv.Must(r, err)

	r.sh(`touch $'\xff/f'`)
	r.expectFrom(Client{Dir: dir}, "./\xff")
	if _, err := (Client{Dir: dir}).ask(t.Context(), question{"snapguard journal 0", r.root, r.token}); err == nil {
		t.Error("another version was answered")
	}
	stop()
	if left, _ := os.ReadDir(dir); len(left) != 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestClientWalksWithoutAWholeAnswer(t *testing.T) {
	for name, serve := range map[string]func(net.Conn){
		"absent":    nil,
		"slow":      func(net.Conn) { <-t.Context().Done() },
		"cut short": func(c net.Conn) { _, _ = c.Write([]byte("D/a\x00")) },
		"garbled":   func(c net.Conn) { _, _ = c.Write([]byte("X/a\x00=token\x00")) },
	} {
		dir := testenv.Dir(t)
		if serve != nil {
			listener, err := socket.Listen(socketIn(dir))
			testenv.Must(t, err)
			defer listener.Close()
			go listener.Serve(func(conn net.Conn) {
				_, _ = readQuestion(conn)
				serve(conn)
				_ = conn.Close()
			})
		}
		if got := (Client{Dir: dir}).Since(t.Context(), "/a", "token"); !reflect.DeepEqual(got, backends.Changes{All: true}) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func FuzzMessages(f *testing.F) {
	f.Add([]byte("A\x00D/a\x00T/b\xff\x00=token\x00"))
	f.Add([]byte("dialect\x00/a\x00token\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if q, err := readQuestion(bytes.NewReader(data)); err == nil && !bytes.HasPrefix(data, q.encode()) {
			t.Errorf("read %+v", q)
		}
		if changes, err := readAnswer(bytes.NewReader(data)); err == nil {
			var again bytes.Buffer
			out := bufio.NewWriter(&again)
			writeAnswer(out, changes)
			_ = out.Flush()
			if got, err := readAnswer(&again); err != nil || !reflect.DeepEqual(got, changes) {
				t.Errorf("%+v came back as %+v, %v", changes, got, err)
			}
		}
	})
}
