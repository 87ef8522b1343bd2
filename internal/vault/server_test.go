package vault

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

// A rig is a store and a vault in a directory, with one clock.
type rig struct {
	testing.TB
	env  *env.Env
	work string
	now  time.Time
}

func newRig(t testing.TB) *rig {
	r := &rig{TB: t, work: testenv.Dir(t), now: monday}
	vault := config.Address{Kind: config.Directory, Path: testenv.Dir(t)}
	var err error
	r.env, err = env.Open(env.Env{Config: config.Default(), NamedVault: vault, Now: func() time.Time { return r.now }}, testenv.Dir(t), snap.Copy)
	testenv.Must(t, err)
	return r
}

// push takes a snapshot of a file that holds text, and sends it.
func (r *rig) push(text string) snap.Snapshot {
	testenv.Must(r, os.WriteFile(r.work+"/file", []byte(text), 0o644))
	taken, err := capture.Snapshot(r.Context(), r.env, capture.Request{Targets: []env.Target{{Path: r.work, Role: snap.Workspace}}, Trigger: snap.Manual})
	testenv.Must(r, err)
	pushed, err := Push(r.Context(), r.env, true)
	if err != nil || len(pushed.Failed) > 0 {
		r.Fatal(err, pushed.Failed)
	}
	return taken.Snapshot
}

func (r *rig) server() *Server {
	limits := repo.Limits{MaxSize: func(int64) int64 { return 8 << 20 }, MinFree: func(int64) int64 { return 0 }}
	s, err := Create(r.Context(), Options{Dir: r.env.Vault().Path, Hold: DefaultHold, Limits: limits, Now: r.env.Now, Log: func(error) {}})
	testenv.Must(r, err)
	return s
}

func (r *rig) expect(want ...string) {
	r.Helper()
	for _, text := range []string{"first", "second", "third", "pinned"} {
		has, err := r.server().repo.Exchange().Packs.Has(pack.Sum([]byte(text)))
		if err != nil || has != slices.Contains(want, text) {
			r.Errorf("on %s, the vault has %s: %v, %v", r.now.Format(time.DateOnly), text, has, err)
		}
	}
}

func TestDataLeavesWhenItsTimeIsUpAndIsNotSentAgain(t *testing.T) {
	r := newRig(t)
	r.push("first")
	r.push("second")
	pinned := r.push("pinned")
	reader, err := r.env.Repo.Read(t.Context())
	testenv.Must(t, err)
	_, err = reader.Pin(t.Context(), []snap.ID{pinned.ID}, true)
	reader.Close()
	testenv.Must(t, err)

	r.now = monday.Add(13 * day)
	r.push("third")
	r.expect("first", "second", "third", "pinned")
	r.now = monday.Add(15 * day)
	r.push("third")
	r.push("third")
	r.expect("first", "third", "pinned")
	r.now = monday.Add(71 * day)
	r.server().Tidy(t.Context(), false)
	r.expect("third")
	r.push("third")
	r.expect("third", "pinned")
}

func TestAShorterHoldIsOnlyForWhatComesLater(t *testing.T) {
	r := newRig(t)
	r.push("first")
	r.push("second")
	s := r.server()
	s.Hold, r.now = time.Second, monday.Add(day)
	s.Tidy(t.Context(), true)
	r.expect("first", "second")
}

func frame(k kind, body []byte) []byte {
	return append(binary.LittleEndian.AppendUint32([]byte{byte(k)}, uint32(len(body))), body...)
}

func TestASlowClientIsDropped(t *testing.T) {
	for name, start := range map[string][]byte{"silent": nil, "half a frame": append(frame(kindHello, encodeHello()), byte(kindPut), 9, 0, 0, 0, 1)} {
		s := newRig(t).server()
		s.patience = 20 * time.Millisecond
		never, stop := io.Pipe()
		err := s.ServeStream(t.Context(), io.MultiReader(bytes.NewReader(start), never), io.Discard)
		_ = stop.Close() // It never fails.
		if err == nil || !strings.Contains(err.Error(), "did not come within") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAPushThatIsCutOffResumes(t *testing.T) {
	r := newRig(t)
	blob := []byte("first")
	id := pack.Sum(blob)
	record, err := pack.Encode(blob, pack.Plain)
	testenv.Must(t, err)
	cutOff := slices.Concat(frame(kindHello, encodeHello()), frame(kindPut, append(id[:], record...)), []byte{byte(kindPut), 9})
	testenv.Must(t, r.server().ServeStream(t.Context(), bytes.NewReader(cutOff), io.Discard))
	r.expect("first")
}

func TestACourierCallsOnlyWhenThereIsSomethingToSend(t *testing.T) {
	r := newRig(t)
	r.push("first")
	var courier Courier
	step := func(what string, want bool) {
		t.Helper()
		if got := courier.Due(r.env); got != want {
			t.Fatalf("%s: due is %v", what, got)
		} else if got {
			_, _ = courier.Push(t.Context(), r.env) // The next step shows how it went.
		}
	}
	step("at first", true)
	step("with nothing new", false)
	_, err := capture.Snapshot(t.Context(), r.env, capture.Request{Targets: []env.Target{{Path: r.work, Role: snap.Workspace}}, Trigger: snap.Manual, Label: "x"})
	testenv.Must(t, err)
	step("with a label", true)
	step("once that has gone", false)
	testenv.Must(t, os.Chmod(r.env.Vault().Path, 0))
	r.now = r.now.Add(mostRest)
	step("after an hour", true)
	step("just after a failure", false)
}

// FuzzServer sends a vault any bytes. What it held must stay as it was, and be whole.
func FuzzServer(f *testing.F) {
	r := newRig(f)
	honest := r.push("first")
	s := r.server()
	before, err := s.records()
	testenv.Must(f, err)
	id := pack.Sum([]byte("second"))
	record, _ := pack.Encode([]byte("second"), pack.Compressed) // It is only a seed.
	renamed := honest
	renamed.ID, renamed.Label = "bcdfgh", "label"
	for _, seed := range [][]byte{
		frame(kindList, []byte{0}), frame(kindBase, []byte(r.work)), frame(kindHave, id[:]), frame(kindGet, id[:]), frame(kindPing, nil),
		slices.Concat(frame(kindPut, append(id[:], record...)), frame(kindFinish, nil)),
		frame(kindCommit, []byte(catalog.Encode(&honest))), frame(kindCommit, []byte(catalog.Encode(&renamed))),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, requests []byte) {
		ctx := context.WithoutCancel(t.Context())
		_ = s.ServeStream(ctx, bytes.NewReader(append(frame(kindHello, encodeHello()), requests...)), io.Discard) // It may well refuse.
		after, err := s.records()
		testenv.Must(t, err)
		now := after[0]
		now.Pinned = false
		if !reflect.DeepEqual(before[0], now) {
			t.Fatalf("was %+v\nis  %+v", before[0], now)
		}
		for _, part := range repo.PartsOf([]snap.Snapshot{after[0], after[len(after)-1]}) {
			testenv.Must(t, s.repo.Exchange().Check(ctx, part, snap.Part{}))
		}
	})
}
