package search

import (
	"os"
	"slices"
	"testing"
)

func TestLinesComeBackFromTheSpool(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	found := Lines{showsSecrets: true, spool: spool{room: 40}}
	defer found.Close()
	var want []Line
	for i, isSecret := range []bool{false, false, true, false} {
		b := batch{Source: &Source{isSecret: isSecret}, gone: i == 1}
		b.add(hit{lineText{text: "word\xff"}, i + 1})
		b.add(hit{lineText{whole: 257}, 1 << 30})
		want = append(want, Line{Source: b.Source, Gone: b.gone, Number: i + 1, Text: "word\xff"},
			Line{Source: b.Source, Gone: b.gone, Number: 1 << 30, Clipped: true})
		if err := found.spool.put(&b); err != nil {
			t.Fatal(err)
		}
		if inMemory := b.packed != nil; inMemory != (i == 0 || isSecret) {
			t.Errorf("batch %d is in memory: %v", i, inMemory)
		}
		found.batches = append(found.batches, b)
	}
	got := slices.Collect(found.All())
	if !slices.Equal(got, want) || found.Err() != nil {
		t.Errorf("got %v, %v; want %v", got, found.Err(), want)
	}
	if left, err := os.ReadDir(dir); len(left) > 0 || err != nil {
		t.Errorf("left in TMPDIR: %v, %v", left, err)
	}
}
