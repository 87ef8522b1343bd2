package portable

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

// BenchmarkWalkOfHistory goes through 20 captures of 5,000 files, which differ in one file each.
func BenchmarkWalkOfHistory(b *testing.B) {
	work, s := b.TempDir(), Open(b.TempDir())
	write := func(i int, text string) {
		path := filepath.Join(work, fmt.Sprint(i%200), fmt.Sprint(i))
		testenv.Must(b, os.MkdirAll(filepath.Dir(path), 0o700))
		testenv.Must(b, os.WriteFile(path, []byte(text), 0o600))
	}
	for i := range 5000 {
		write(i, fmt.Sprint(i))
	}
	var parts []snap.Part
	for i := range 20 {
		write(i, "changed")
		part, _, err := s.Capture(b.Context(), backends.Request{Path: work, Rules: snap.Rules{Root: work}})
		testenv.Must(b, err)
		parts = append(parts, part)
	}
	b.Run("weigh", func(b *testing.B) {
		for b.Loop() {
			_, err := s.Weigh(b.Context(), [][]snap.Part{parts})
			testenv.Must(b, err)
		}
	})
	b.Run("verify", func(b *testing.B) {
		for b.Loop() {
			_, err := s.Verify(b.Context(), parts, Share{}, nil)
			testenv.Must(b, err)
		}
	})
}
