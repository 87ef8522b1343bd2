package bisect

import (
	"math/bits"
	"testing"
)

// It tries every place of the first bad state, with every set of skipped ones.
func TestSearch(t *testing.T) {
	for last := 1; last <= 8; last++ {
		for firstBad := 0; firstBad <= last+1; firstBad++ {
			for skips := range 1 << (last + 1) {
				isSkipped := func(state int) bool { return skips>>state&1 == 1 }
				tried := map[int]bool{}
				good, bad, err := search(last, func(state int) (Verdict, error) {
					if tried[state] {
						t.Fatalf("state %d is tried twice", state)
					}
					tried[state] = true
					switch {
					case isSkipped(state):
						return Skip, nil
					case state < firstBad:
						return Good, nil
					}
					return Bad, nil
				})
				wantGood, wantBad := firstBad-1, firstBad
				for wantGood >= 0 && isSkipped(wantGood) {
					wantGood--
				}
				for isSkipped(wantBad) {
					wantBad++
				}
				if err != nil || good != wantGood || bad != wantBad || skips == 0 && len(tried) > 2+bits.Len(uint(last-1)) {
					t.Fatalf("0 to %d, bad from %d, skipping %b: got %d and %d in %d runs, %v", last, firstBad, skips, good, bad, len(tried), err)
				}
			}
		}
	}
}
