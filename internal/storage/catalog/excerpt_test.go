package catalog

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/snap"
)

// indexed returns a catalog that has an index however short it is, as a new process would.
func indexed(dir string) Catalog {
	c := In(dir)
	c.limits = limits{minSize: 1, minTail: 8}
	return c
}

// A past makes up records: of sessions that overlap, and of snapshots outside them.
type past struct {
	*rand.Rand
	sessions, running []snap.ID
	count             int
}

func (p *past) id() snap.ID { p.count++; return snap.ID(fmt.Sprintf("%06d", p.count)) }

func (p *past) root(role snap.Role) snap.Root {
	path := []string{"/h", "/h/a", "/h/b"}[min(p.IntN(8), 2)]
	return snap.Root{Path: path, Role: role, Identity: snap.Identity{Inode: 1, Born: int64(1 + p.IntN(30)/29)}, Parts: []snap.Part{{Path: path}}}
}

func (p *past) next(before []snap.Snapshot) snap.Snapshot {
	s := snap.Snapshot{ID: p.id(), Time: time.Unix(int64(p.count), 0), Trigger: snap.Schedule, Roots: []snap.Root{p.root(snap.Workspace)}}
	switch n := p.IntN(20); {
	case n < 2:
		s.Trigger, s.Session.ID = snap.SessionStart, p.id()
		p.sessions, p.running = append(p.sessions, s.Session.ID), append(p.running, s.Session.ID)
	case n < 10 && len(p.running) > 0:
		i := p.IntN(len(p.running))
		s.Trigger, s.Session.ID = snap.Checkpoint, p.running[i]
		if n < 5 {
			p.running = slices.Delete(p.running, i, i+1)
		}
		if n < 4 { // Otherwise it dies.
			s.Trigger = snap.SessionEnd
		}
	case n == 10 && len(before) > 0:
		s.Trigger, s.Reversal = snap.BeforeRestore, snap.Reversal{Kind: snap.ByRestore, Source: before[p.IntN(len(before))].ID}
	case n < 13:
		s.Trigger = snap.Manual
	}
	if s.Session.ID != "" {
		s.Session.Began = time.Unix(1, 0)
	}
	return s
}

// longCatalog returns a catalog of n records, which has no index yet.
func longCatalog(t testing.TB, p *past, n int) Catalog {
	c := indexed(t.TempDir())
	must(t, os.Mkdir(filepath.Join(c.dir, "tmp"), 0o700))
	var contents Contents
	for range n {
		contents.Snapshots = append(contents.Snapshots, p.next(contents.Snapshots))
	}
	must(t, c.rewrite(1, contents))
	return c
}

func newPast(seed uint64) *past { return &past{Rand: rand.New(rand.NewPCG(seed, 0))} }

// needed works out from all the snapshots what a Want promises.
func needed(all []snap.Snapshot, want Want) map[snap.ID]bool {
	need := map[snap.ID]bool{}
	first, last := map[snap.ID]int{}, map[snap.ID]int{}
	entryOf := func(s snap.Snapshot) snap.ID { return cmp.Or(s.Session.ID, s.ID) }
	for i, s := range slices.Backward(all) {
		first[entryOf(s)], last[entryOf(s)] = i, max(i, last[entryOf(s)])
	}
	seen := map[string]int{}
	for i, s := range slices.Backward(all) {
		var paths []string
		for _, root := range s.Roots {
			key := fmt.Sprint(root.Path, root.Role, s.Trigger == snap.BeforeRestore)
			if root.Role != snap.Named {
				key += fmt.Sprint(root.Identity)
			}
			if seen[key]++; seen[key] == 1 && (want.Named || root.Role != snap.Named) {
				need[s.ID] = true
			}
			paths = append(paths, root.Path)
		}
		for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
			if key := fmt.Sprint("entry", path, s.Trigger == snap.Schedule && !s.Pinned); want.Entries && first[entryOf(s)] == i {
				seen[key]++
				need[s.ID] = need[s.ID] || seen[key] <= RecentEntries
			}
		}
		for _, session := range want.Sessions {
			begins, exists := first[session]
			ends := last[session]
			if all[ends].Trigger != snap.SessionEnd {
				ends = len(all)
			}
			if exists && first[entryOf(s)] <= ends && last[entryOf(s)] >= begins {
				need[s.ID] = true
			}
			if exists && s.Trigger == snap.BeforeRestore && i > begins {
				need[s.ID], need[s.Reversal.Source] = true, true
			}
		}
	}
	return need
}

// checkExcerpt compares an excerpt with the whole catalog, and reports whether it left anything out.
func checkExcerpt(t *testing.T, c Catalog, want Want) bool {
	t.Helper()
	e, err := c.Excerpt(want)
	must(t, err)
	whole, err := In(c.dir).Read()
	must(t, err)
	need, rest := needed(whole.Snapshots, want), e.Snapshots
	otherEntries, hasOldest := 0, map[snap.ID]bool{}
	for _, s := range whole.Snapshots {
		held := len(rest) > 0 && reflect.DeepEqual(rest[0], s)
		entry := cmp.Or(s.Session.ID, s.ID)
		if _, isLater := hasOldest[entry]; !isLater {
			if hasOldest[entry] = held; !held {
				otherEntries++
			}
		}
		if held {
			rest = rest[1:]
		}
		if need[s.ID] && !held || held && !hasOldest[entry] {
			t.Fatalf("the excerpt for %+v lacks %+v, or its session's oldest snapshot", want, s)
		}
	}
	if len(rest) > 0 || e.OtherEntries != otherEntries || e.Lost != whole.Lost {
		t.Fatalf("%d records are not the catalog's; %d other entries, not %d; %d lost, not %d", len(rest), e.OtherEntries, otherEntries, e.Lost, whole.Lost)
	}
	return len(e.Snapshots) < len(whole.Snapshots)
}

// spoil inverts one byte of a file, if there is one, and keeps its modification time.
func spoil(t *testing.T, path string, at func(size int) int) {
	t.Helper()
	info, err := os.Stat(path)
	if os.IsNotExist(err) {
		return
	}
	must(t, err)
	data, err := os.ReadFile(path)
	must(t, err)
	data[at(len(data))] ^= 0xff
	// By way of a new file, since a change within one tick of the clock need not move the ctime.
	must(t, os.WriteFile(path+".spoilt", data, 0o600))
	must(t, os.Chtimes(path+".spoilt", time.Time{}, info.ModTime()))
	must(t, os.Rename(path+".spoilt", path))
}

func TestExcerptsAgreeWithTheWholeCatalog(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			p := newPast(seed)
			lasting := longCatalog(t, p, 150)
			dir, partial := lasting.dir, 0
			either := func() Catalog { return []Catalog{lasting, indexed(dir)}[p.IntN(2)] }
			const rounds = 80
			for range rounds {
				before, err := In(dir).Read()
				must(t, err)
				model := slices.Clone(before.Snapshots)
				s, i := p.next(model), len(model)-1-p.IntN(1+p.IntN(len(model)))
				root := p.root([]snap.Role{snap.Named, snap.Home}[p.IntN(2)])
				amend := func(change func(*snap.Snapshot)) {
					model[i] = detached(model[i])
					change(&model[i])
					must(t, either().Amend(t.Context(), model[i].ID, change))
				}
				switch n := p.IntN(20); n {
				case 0, 1:
					amend(func(s *snap.Snapshot) { s.Roots = append(s.Roots, root) })
				case 2:
					amend(func(s *snap.Snapshot) { s.Roots[0] = root })
				case 3, 4:
					amend(func(s *snap.Snapshot) { s.Step.Call += "x" })
				case 5: // As a build that knows no index appends.
					must(t, In(dir).Put(t.Context(), &s))
					model = append(model, s)
				case 6: // And as it rewrites, which leaves the index behind.
					model = slices.Delete(model, i, i+1)
					now, err := In(dir).load(true)
					must(t, err)
					for _, path := range lasting.copies() {
						must(t, os.WriteFile(path, encodeLog(now.generation+1, Contents{Snapshots: model}), 0o600))
					}
				case 7, 8:
					spoil(t, filepath.Join(dir, []string{IndexFile, StampFile}[n-7]), p.IntN)
				default:
					if n == 9 {
						spoil(t, lasting.copies()[0], p.IntN)
					}
					must(t, either().Add(t.Context(), &s))
					model = append(model, s)
					if mended, err := In(dir).Update(t.Context(), func(*Contents) (bool, error) { return false, nil }); err != nil || mended {
						t.Fatalf("an append left the copies unsound: %v", err)
					}
				}
				if after, err := In(dir).Read(); err != nil || !reflect.DeepEqual(after, Contents{Snapshots: model}) {
					t.Fatalf("the catalog is not what was written to it: %v", err)
				}
				want := Want{Named: p.IntN(2) == 0, Entries: p.IntN(2) == 0}
				for range p.IntN(3) {
					want.Sessions = append(want.Sessions, p.sessions[p.IntN(len(p.sessions))])
				}
				if checkExcerpt(t, either(), want) {
					partial++
				}
			}
			if partial < rounds/2 {
				t.Errorf("only %d of %d excerpts left anything out", partial, rounds)
			}
		})
	}
}

func TestAnAppendKeepsTheIndex(t *testing.T) {
	p := newPast(1)
	dir := longCatalog(t, p, 100).dir
	checkExcerpt(t, indexed(dir), Want{})
	s := p.next(nil)
	must(t, indexed(dir).Add(t.Context(), &s))
	c := indexed(dir)
	checkExcerpt(t, c, Want{})
	if c.memo.state.Snapshots != nil || c.memo.view.tail != 1 {
		t.Error("the whole catalog was read")
	}
	all, err := c.Read()
	must(t, err)
	for _, s := range all.Snapshots {
		if rows := c.memo.view.rows; !rows.mayHave(s.ID) || !rows.mayHave(s.Session.ID) {
			t.Errorf("the id of %+v could be given again", s)
		}
	}
}

func TestAnIndexHidesNoLoss(t *testing.T) {
	c := longCatalog(t, newPast(1), 100)
	checkExcerpt(t, c, Want{})
	for _, path := range c.copies() {
		spoil(t, path, func(size int) int { return size / 4 })
	}
	if e, err := indexed(c.dir).Excerpt(Want{}); err != nil || e.Lost != 1 {
		t.Errorf("%d records are said to be lost: %v", e.Lost, err)
	}
}

func TestAnIndexThatCannotBeSavedStillServes(t *testing.T) {
	p := newPast(1)
	c := longCatalog(t, p, 100)
	must(t, os.Remove(filepath.Join(c.dir, "tmp")))
	s := p.next(nil)
	must(t, c.Add(t.Context(), &s))
	if !checkExcerpt(t, c, Want{}) || !checkExcerpt(t, indexed(c.dir), Want{}) {
		t.Error("an excerpt holds everything")
	}
}

// FuzzIndex gives the index a sound checksum, and uses whatever passes.
func FuzzIndex(f *testing.F) {
	p := newPast(1)
	c := longCatalog(f, p, 20)
	seed := c.makeIndex(c.Stamp()).encode()
	f.Add(seed[:len(seed)-4])
	f.Fuzz(func(t *testing.T, body []byte) {
		x, sound := decodeIndex(wire.AppendCRC(bytes.Clone(body), 0))
		if !sound || x.size > c.Size() {
			return
		}
		first, err := os.Open(c.copies()[0])
		must(t, err)
		defer first.Close()
		whole, err := c.Read()
		must(t, err)
		v := &view{index: x, records: map[int]*snap.Snapshot{}}
		e, _ := v.excerpt(first, Want{Named: true, Entries: true, Sessions: p.sessions})
		for _, s := range e.Snapshots {
			if i := lastIndex(whole.Snapshots, s.ID); i < 0 || !reflect.DeepEqual(s, whole.Snapshots[i]) {
				t.Errorf("the catalog has no %+v", s)
			}
		}
	})
}
