package portable

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

func TestFileIsNotReadOnceForEachOfItsNames(t *testing.T) {
	const names = 200
	root := testenv.Dir(t)
	err := os.WriteFile(root+"/0", make([]byte, minLinked), 0o644)
	for i := 1; i < names && err == nil; i++ {
		err = os.Link(root+"/0", fmt.Sprint(root, "/", i))
	}
	if err != nil {
		t.Fatal(err)
	}
	time.Sleep(3 * inode.Tick) // A fresher ctime is not relied on.
	store, req := Open(testenv.Dir(t)), backends.Request{Path: root, Progress: new(backends.Progress)}
	part, _, err := store.Capture(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	if reads := req.Progress.Bytes.Load() / minLinked; reads > names/4 {
		t.Errorf("it was read %d times", reads)
	}
	top, _ := store.Open(part)
	cursor := snap.View{root: top}.Cursor()
	defer cursor.Close()
	for i := range names {
		if data, err := cursor.ReadFile(fmt.Sprint(root, "/", i), 2*minLinked); len(data) != minLinked {
			t.Fatalf("name %d has %d bytes: %v", i, len(data), err)
		}
	}
}
