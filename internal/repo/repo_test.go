package repo

import (
	"errors"
	"testing"
	"time"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// newRepo returns a store with two snapshots of an empty directory.
func newRepo(t *testing.T) (*Repo, []snap.ID) {
	work := testenv.Dir(t)
	r, err := Open(Options{Path: testenv.Dir(t) + "/store", Backend: snap.Copy})
	testenv.Must(t, err)
	testenv.Must(t, r.Create(t.Context()))
	reader, err := r.Read(t.Context())
	testenv.Must(t, err)
	defer reader.Close()
	var ids []snap.ID
	for range 2 {
		parts, err := reader.Capture(t.Context(), backends.Request{Path: work, Rules: snap.Rules{Root: work}})
		testenv.Must(t, err)
		s := &snap.Snapshot{Time: time.Now(), Trigger: snap.Manual, Roots: []snap.Root{{Path: work, Role: snap.Extra, Parts: parts}}}
		testenv.Must(t, reader.Add(t.Context(), s))
		ids = append(ids, s.ID)
	}
	return r, ids
}

func TestAReaderWithoutTheLockRefusesToWrite(t *testing.T) {
	r, ids := newRepo(t)
	peeking, err := r.Peek()
	testenv.Must(t, err)
	closed, err := r.Read(t.Context())
	testenv.Must(t, err)
	closed.Close()
	for name, reader := range map[string]*Reader{"peeking": peeking, "closed": closed} {
		_, captureErr := reader.Capture(t.Context(), backends.Request{})
		_, pinErr := reader.Pin(t.Context(), ids, true)
		for write, err := range map[string]error{
			"Capture":  captureErr,
			"Pin":      pinErr,
			"Add":      reader.Add(t.Context(), &snap.Snapshot{}),
			"SetRoots": reader.SetRoots(t.Context(), ids[0], nil),
		} {
			if !errors.Is(err, errNotLocked) {
				t.Errorf("%s through a %s reader gives %v", write, name, err)
			}
		}
	}
}

func TestDropObeysItsVeto(t *testing.T) {
	r, ids := newRepo(t)
	inDoubt := errors.New("in doubt")
	_, _, err := r.Drop(t.Context(), ids, func(*Reader) (map[snap.ID]bool, error) { return nil, inDoubt })
	if !errors.Is(err, inDoubt) {
		t.Fatalf("a veto that failed gives %v", err)
	}
	dropped, _, err := r.Drop(t.Context(), ids, func(*Reader) (map[snap.ID]bool, error) { return map[snap.ID]bool{ids[0]: true}, nil })
	testenv.Must(t, err)
	left, err := r.Snapshots()
	testenv.Must(t, err)
	if len(dropped) != 1 || dropped[0].ID != ids[1] || len(left) != 1 || left[0].ID != ids[0] {
		t.Errorf("of %v, dropped %v and left %v", ids, dropped, left)
	}
}
