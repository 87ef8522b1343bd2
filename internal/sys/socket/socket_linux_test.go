package socket

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

func TestASocketWithALongPathReplacesADeadOneAndIsRemoved(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("d", 200))
	path := filepath.Join(dir, "socket")
	testenv.Must(t, os.Mkdir(dir, 0o700))
	testenv.Must(t, os.WriteFile(path, nil, 0o600))
	listener, err := Listen(path)
	testenv.Must(t, err)
	served := make(chan struct{})
	go func() {
		defer close(served)
		listener.Serve(func(conn net.Conn) {
			_, _ = io.WriteString(conn, "hello") // The reader tells if it failed.
			_ = conn.Close()
		})
	}()

	conn, err := Dial(t.Context(), path)
	testenv.Must(t, err)
	if got, err := io.ReadAll(conn); err != nil || string(got) != "hello" {
		t.Errorf("read %q, %v", got, err)
	}
	testenv.Must(t, conn.Close())

	listener.Close()
	listener.Close()
	<-served
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("the directory holds %v, %v", left, err)
	}
}
