package merge

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestMerge(t *testing.T) {
	for _, c := range []struct {
		name, base, ours, theirs, want string
		conflicts                      int
	}{
		{"distant lines", "a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n", "A\nb\nC\n", 0},
		{"the same change", "a\nb\nc\n", "A\nb\nC\n", "A\nb\nc\n", "A\nb\nC\n", 0},
		{"mixed endings", "a\r\nb\nc\r\n", "A\r\nb\nc\r\n", "a\r\nb\nC\n", "A\r\nb\nC\n", 0},
		{"no last newline", "a\nb\nc", "A\nb\nc", "a\nb\nC", "A\nb\nC", 0},
		{"emptied", "a\n", "a\n", "", "", 0},
		{"adjacent lines", "a\nb\n", "A\nb\n", "a\nB\n", "<<<<<<< now\nA\nb\n=======\na\nB\n>>>>>>> was then\n", 1},
		{"shared lines stay outside", "", "x\n1\ny\n", "x\n2\ny\n", "x\n<<<<<<< now\n1\n=======\n2\n>>>>>>> was then\ny\n", 1},
		{"markers in CRLF", "a\r\nb", "a\r\n1", "a\r\n2", "a\r\n<<<<<<< now\r\n1\r\n=======\r\n2\r\n>>>>>>> was then\r\n", 1},
	} {
		got, err := Merge([]byte(c.base), []byte(c.ours), []byte(c.theirs), &Labels{"now", "was\nthen"})
		if err != nil || string(got.Text) != c.want || got.Conflicts != c.conflicts {
			t.Errorf("%s: %q with %d conflicts, %v", c.name, got.Text, got.Conflicts, err)
		}
		got, _ = Merge([]byte(c.base), []byte(c.ours), []byte(c.theirs), nil)
		if (got.Text == nil) != (c.conflicts > 0) {
			t.Errorf("%s, without markers: %q", c.name, got.Text)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, data := range map[Refusal][]byte{Binary: []byte("a\x00"), TooLarge: bytes.Repeat([]byte("a"), MaxSize+1)} {
		if _, err := Merge(nil, nil, data, nil); !errors.Is(err, want) {
			t.Errorf("Merge: %v, want %v", err, want)
		}
		if _, err := Hunks(data, nil); !errors.Is(err, want) {
			t.Errorf("Hunks: %v, want %v", err, want)
		}
	}
}

func TestTakeBackOneHunk(t *testing.T) {
	after := []byte("new\na\nB\nc\n")
	hunks, err := Hunks([]byte("a\nb\nc\nd"), after)
	if err != nil || len(hunks) != 3 || hunks[1].Before.First != 1 || hunks[1].After.First != 2 {
		t.Fatalf("%+v, %v", hunks, err)
	}
	if got := TakeBack(after, hunks[1:2]); string(got) != "new\na\nb\nc\n" {
		t.Errorf("got %q", got)
	}
}

// Thousands of edits are far more than the diff library finds by itself.
func TestManyEdits(t *testing.T) {
	version := func(moveEvery int, mark string) []byte {
		var out []byte
		for i := range 5000 {
			first, second := fmt.Sprintf("a%d\n", i), fmt.Sprintf("b%d\n", i)
			if i%moveEvery == 1 {
				first, second = second, first
			}
			out = fmt.Appendf(out, "%s%s}\n\nc%d%s\n}\n\n", first, second, i, mark)
		}
		return out
	}
	got, err := Merge(version(1, ""), version(2, ""), version(1, "!"), nil)
	if err != nil || !bytes.Equal(got.Text, version(2, "!")) {
		t.Errorf("%d conflicts, %v", got.Conflicts, err)
	}
}

func FuzzMerge(f *testing.F) {
	f.Add([]byte("a\nb\nc\n"), []byte("a\n\nb\nb\nc"), []byte("b\r\nc\n"))
	random := rand.New(rand.NewPCG(1, 1))
	for size := 1; size < 2000; size += 1 + size/8 {
		f.Add(noise(random, size, 3), noise(random, size, 3), noise(random, size, 300))
	}
	f.Fuzz(func(t *testing.T, base, ours, theirs []byte) {
		got, err := Merge(base, ours, theirs, &Labels{})
		if binary := bytes.Contains(slices.Concat(base, ours, theirs), []byte{0}); binary || err != nil {
			if !binary || !errors.Is(err, Binary) {
				t.Fatalf("binary: %v, error: %v", binary, err)
			}
			return
		}
		for line := range bytes.Lines(ours) {
			if !bytes.Contains(base, line) && !bytes.Contains(got.Text, line) {
				t.Errorf("lost %q", line)
			}
		}
		if alone, _ := Merge(base, base, theirs, nil); !bytes.Equal(alone.Text, theirs) {
			t.Errorf("one side's changes gave %q", alone.Text)
		}
		hunks, _ := Hunks(base, ours)
		if !bytes.Equal(TakeBack(ours, hunks), base) {
			t.Errorf("taking back all of %+v does not give the base", hunks)
		}
		added, removed, _ := Count(base, ours)
		for _, hunk := range hunks {
			added, removed = added-hunk.After.Count, removed-hunk.Before.Count
		}
		if added != 0 || removed != 0 {
			t.Errorf("the counts are %d and %d above those of %+v", added, removed, hunks)
		}
	})
}

// noise returns lines that are drawn from so many different ones.
func noise(random *rand.Rand, lines, different int) (out []byte) {
	for range lines {
		out = fmt.Appendf(out, "%x\n", random.IntN(different))
	}
	return out
}

func BenchmarkHostile(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	lines := make([]string, MaxSize/8)
	for i := range lines {
		lines[i] = fmt.Sprintf("%07d\n", i)
	}
	for name, version := range map[string]func() []byte{
		"shuffled": func() []byte {
			random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
			return []byte(strings.Join(lines, ""))
		},
		"two lines": func() []byte { return noise(random, MaxSize/2, 2) },
	} {
		b.Run(name, func(b *testing.B) {
			base, ours, theirs := version(), version(), version()
			b.ReportAllocs()
			for b.Loop() {
				_, err := Merge(base, ours, theirs, nil)
				testenv.Must(b, err)
			}
		})
	}
}
