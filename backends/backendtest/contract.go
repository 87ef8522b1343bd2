package backendtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/snap"
)

var contract = []struct {
	name string
	test func(*fixture)
}{
	{"an empty root", emptyRoot},
	{"every capture stays exact", everyCaptureStaysExact},
	{"deep paths and huge holes", deepPathsAndHugeHoles},
	{"reads at any offset", readsAtAnyOffset},
	{"quiet changes are seen", quietChangesAreSeen},
	{"no change gives the same digest", noChangeGivesTheSameDigest},
	{"what is left out is unknown", leftOutIsUnknown},
	{"collect keeps what is recorded", collectKeepsWhatIsRecorded},
	{"collect keeps what is recorded meanwhile", collectKeepsLateRecords},
	{"collect leaves other stores alone", collectLeavesOtherStores},
	{"a released part is damaged, not empty", releasedPartIsDamaged},
	{"several at once", severalAtOnce},
	{"a failed capture harms nothing", failedCaptureHarmsNothing},
}

func emptyRoot(f *fixture) {
	want := treecmp.Read(f, f.root)
	f.holds(f.capture(f.request()), want)
}

func everyCaptureStaysExact(f *fixture) {
	rounds := uint64(8)
	if testing.Short() {
		rounds = 2
	}
	var parts []snap.Part
	var wants []treecmp.Tree
	treecmp.Populate(f, f.root, 1, 80)
	for round := range rounds {
		wants = append(wants, treecmp.Read(f, f.root))
		parts = append(parts, f.capture(f.request(parts[max(0, len(parts)-1):]...)))
		treecmp.Check(f, wants[round], f.root)
		treecmp.Damage(f, f.root, round, 20)
	}
	f.sh(`chmod -R u+rwx .; find . -mindepth 1 -delete`)
	f.reopen()
	for i, part := range parts {
		if gaps := f.holds(part, wants[i]); len(gaps) > 0 {
			f.Errorf("capture %d has gaps: %v", i, gaps)
		}
	}
}

func deepPathsAndHugeHoles(f *fixture) {
	f.sh(`truncate -s 100G huge; echo middle | dd of=huge bs=1M seek=50000 conv=notrunc
		for i in $(seq 25); do mkdir $(printf %0200d 0); cd 0*; done; echo deep >f`)
	want := treecmp.Read(f, f.root)
	f.holds(f.capture(f.request()), want)
}

func readsAtAnyOffset(f *fixture) {
	f.sh(`head -c 5000000 /dev/urandom >f; truncate -s 7M f; echo tail >>f`)
	want, err := os.ReadFile(f.root + "/f")
	testenv.Must(f, err)
	top, err := f.backend.Open(f.capture(f.request()))
	testenv.Must(f, err)
	list, err := top.List()
	testenv.Must(f, err)
	defer list.Close()
	content, err := list.Get("f").Open()
	testenv.Must(f, err)
	defer content.Close()
	for _, offset := range []int{4_999_999, 0, len(want) - 1, 1_234_567, 6_000_000, len(want), 1} {
		got := bytes.Repeat([]byte{0xaa}, 2<<20)
		n, err := content.ReadAt(got, int64(offset))
		if rest := want[offset:]; !bytes.Equal(got[:n], rest[:min(len(rest), len(got))]) || n < len(got) && !errors.Is(err, io.EOF) {
			f.Errorf("at %d: %d bytes that are not the file's, or the wrong error: %v", offset, n, err)
		}
	}
}

func quietChangesAreSeen(f *fixture) {
	f.sh(`mkdir d; echo 0 >d/f; echo 1 >d/g; touch -d @1 d/f d/g; ln d/g elsewhere`)
	part := f.capture(f.request())
	for _, script := range []string{
		`echo 2 >d/f; touch -d @1 d/f`,
		`echo 3 >elsewhere; touch -d @1 d/g`,
		`mv d/f d/t; mv d/g d/f; mv d/t d/g`,
		`chmod 600 d/f`,
		`chmod 700 .`,
		`touch -d @2 d/f`,
	} {
		f.sh(script)
		next := f.capture(f.request(part))
		f.holds(next, treecmp.Read(f, f.root))
		if next.Digest.Known() && next.Digest == part.Digest {
			f.Errorf("the digest is the same after %s", script)
		}
		part = next
	}
}

func noChangeGivesTheSameDigest(f *fixture) {
	treecmp.Populate(f, f.root, 2, 30)
	part := f.capture(f.request())
	// A file as young as its capture may be taken as changed once.
	for range 3 {
		f.reopen()
		next := f.capture(f.request(part))
		if next.Digest.Known() && next.Digest == part.Digest {
			f.holds(next, treecmp.Read(f, f.root))
			return
		}
		part = next
	}
	f.Error("an unchanged root never gets the same digest, so every checkpoint would be recorded")
}

func leftOutIsUnknown(f *fixture) {
	f.sh(`mkdir -p x/y d own closed; touch x/y/f d/a.log d/keep.log own/f closed/f; echo s >secret; chmod 000 closed secret`)
	want := treecmp.Read(f, f.root).Without("x", "d/a.log", "own")
	wantGaps := map[string]snap.Reason{"x": snap.Excluded, "d/a.log": snap.Excluded}
	if !testenv.Privileged() {
		want = want.Without("closed", "secret")
		wantGaps["closed"], wantGaps["secret"] = snap.Unreadable, snap.Unreadable
	}
	req := f.request()
	req.Rules.Exclude, req.Rules.Hidden = []string{"/x/", "*.log", "!keep.log"}, []string{f.root + "/own"}
	part := f.capture(req)
	f.reopen()
	gaps := f.holds(part, want)
	if delete(gaps, "own"); !maps.Equal(gaps, wantGaps) {
		f.Errorf("the gaps are %v, want %v", gaps, wantGaps)
	}

	f.sh(`chmod 700 closed secret`)
	f.holds(f.capture(f.request(part)), treecmp.Read(f, f.root))
}

func collectKeepsWhatIsRecorded(f *fixture) {
	treecmp.Populate(f, f.root, 3, 60)
	first := f.capture(f.request())
	treecmp.Damage(f, f.root, 3, 30)
	want, second := treecmp.Read(f, f.root), f.capture(f.request(first))
	treecmp.Damage(f, f.root, 4, 30)
	f.capture(f.request(second))
	f.collect(second, snap.Part{Path: f.root, Backend: "another", Ref: "not for this backend to read"})
	f.holds(second, want)
	f.reopen()
	f.holds(second, want)
	// What was released must not be taken as still held.
	f.holds(f.capture(f.request(second)), treecmp.Read(f, f.root))
}

func collectKeepsLateRecords(f *fixture) {
	treecmp.Populate(f, f.root, 5, 30)
	want, part := treecmp.Read(f, f.root), f.capture(f.request())
	testenv.Must(f, f.backend.Collect(f.Context(), records{early: nil, late: []snap.Part{part}}))
	f.reopen()
	f.holds(part, want)
}

func collectLeavesOtherStores(f *fixture) {
	f.sh(`echo a >a`)
	want, part := treecmp.Read(f, f.root), f.capture(f.request())
	other := f.open(f.T, testenv.Dir(f))
	testenv.Must(f, other.Collect(f.Context(), records{}))
	f.holds(part, want)
}

func releasedPartIsDamaged(f *fixture) {
	f.sh(`mkdir d; head -c 3M /dev/urandom >d/large; echo a >a`)
	want, part := treecmp.Read(f, f.root), f.capture(f.request())
	f.collect()
	f.reopen()
	if _, _, err := f.read(part); !errors.Is(err, snap.ErrDamaged) {
		f.Errorf("reading a released part gave %v, want ErrDamaged", err)
	}
	f.holds(f.capture(f.request(part)), want)
}

func severalAtOnce(f *fixture) {
	treecmp.Populate(f, f.root, 6, 40)
	want := treecmp.Read(f, f.root)
	var group errgroup.Group
	for i := range 4 {
		backend := f.backend
		if i%2 == 1 {
			backend = f.open(f.T, f.store)
		}
		group.Go(func() error {
			part, _, err := backend.Capture(f.Context(), f.request())
			if err != nil {
				return err
			}
			got, _, err := f.read(part)
			if lines := treecmp.Diff(want, got); err == nil && len(lines) > 0 {
				err = fmt.Errorf("capture %d differs: %q", i, lines)
			}
			return err
		})
	}
	testenv.Must(f, group.Wait())
}

func failedCaptureHarmsNothing(f *fixture) {
	treecmp.Populate(f, f.root, 7, 30)
	want := treecmp.Read(f, f.root)
	missing := f.request()
	missing.Path += "/missing"
	if part, _, err := f.backend.Capture(f.Context(), missing); err == nil {
		if top, err := f.backend.Open(part); err == nil && top.Present() {
			f.Error("a directory that is missing was captured as present")
		}
	}
	cancelled, cancel := context.WithCancel(f.Context())
	cancel()
	if part, _, err := f.backend.Capture(cancelled, f.request()); err == nil {
		f.holds(part, want)
	}
	f.holds(f.capture(f.request()), want)
}
