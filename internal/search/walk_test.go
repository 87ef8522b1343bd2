package search

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

// A sighting is one content at one path. A directory's content is left out.
type sighting struct{ path, content string }

// A lifetime is the first and the last snapshot that have a sighting.
type lifetime struct{ first, last snap.ID }

func sight(path string, n snap.Node) (sighting, error) {
	if n.Kind != snap.File {
		return sighting{path, n.Kind.String() + n.Target}, nil
	}
	content, err := n.Open()
	if err != nil {
		return sighting{}, err
	}
	defer content.Close()
	data, err := io.ReadAll(io.NewSectionReader(content, 0, n.Size))
	return sighting{path, "file " + string(data)}, err
}

// changeAtRandom draws on few names and contents, so that old states come again.
func changeAtRandom(t *testing.T, random *rand.Rand, top string) {
	path := top
	for range 1 + random.IntN(3) {
		if info, err := os.Lstat(path); err != nil || !info.IsDir() {
			testenv.Must(t, os.RemoveAll(path))
			testenv.Must(t, os.Mkdir(path, 0o755))
		}
		path = filepath.Join(path, []string{"a", "a.b", "c"}[random.IntN(3)])
	}
	testenv.Must(t, os.RemoveAll(path))
	switch content := []string{"", "x", "y"}[random.IntN(3)]; random.IntN(5) {
	case 0:
	case 1:
		testenv.Must(t, os.Symlink("to"+content, path))
	default:
		testenv.Must(t, os.WriteFile(path, []byte(content), 0o644))
	}
}

// randomHistory has snapshots of a root, of one inside it, and of both.
func randomHistory(t *testing.T, seed uint64) (h *history.History, outer string) {
	top := testenv.Dir(t)
	outer = top + "/outer"
	inner := outer + "/inner"
	testenv.Must(t, os.MkdirAll(inner, 0o755))
	e, err := env.Open(env.Env{Config: config.Default()}, top+"/store", snap.Copy)
	testenv.Must(t, err)
	testenv.Must(t, e.Repo.Create(t.Context()))
	reader, err := e.Repo.Read(t.Context())
	testenv.Must(t, err)
	random := rand.New(rand.NewPCG(seed, 0))
	for range 15 {
		for range random.IntN(4) {
			changeAtRandom(t, random, []string{outer, inner}[random.IntN(2)])
		}
		s := &snap.Snapshot{Time: e.Now(), Trigger: snap.Manual}
		for _, path := range [][]string{{outer}, {inner}, {inner, outer}}[random.IntN(3)] {
			parts, err := reader.Capture(t.Context(), backends.Request{Path: path, Rules: snap.Rules{Root: path}})
			testenv.Must(t, err)
			s.Roots = append(s.Roots, snap.Root{Path: path, Role: snap.Workspace, Parts: parts})
		}
		testenv.Must(t, reader.Add(t.Context(), s))
	}
	reader.Close()
	h, err = history.OpenReadOnly(t.Context(), e)
	testenv.Must(t, err)
	t.Cleanup(h.Close)
	return h, outer
}

// oneByOne walks each snapshot in full.
func oneByOne(t *testing.T, h *history.History, within string) map[sighting]lifetime {
	lifetimes := map[sighting]lifetime{}
	for _, s := range h.Snapshots {
		for _, root := range s.Roots {
			top, err := h.Reader.Open(root.Parts)
			testenv.Must(t, err)
			testenv.Must(t, snap.Walk(root.Path, top, nil, func(path string, n snap.Node) error {
				seen, err := sight(path, n)
				if life, known := lifetimes[seen]; known {
					lifetimes[seen] = lifetime{life.first, s.ID}
				} else if snap.Within(path, within) {
					lifetimes[seen] = lifetime{s.ID, s.ID}
				}
				return err
			}))
		}
	}
	return lifetimes
}

func TestWalkMeetsEachVersionOnceWithItsFirstAndLastSnapshot(t *testing.T) {
	for seed := range uint64(6) {
		h, outer := randomHistory(t, seed)
		for _, within := range []string{"/", outer + "/a", outer + "/inner", outer + "/inner/c/a"} {
			var mu sync.Mutex
			got, visited := map[sighting]lifetime{}, map[string]bool{}
			unsearched, err := Walk(t.Context(), h, []string{within}, func(path string, versions []Version) error {
				mu.Lock()
				defer mu.Unlock()
				if visited[path] {
					return fmt.Errorf("%s is visited twice", path)
				}
				visited[path] = true
				for i, v := range versions {
					seen, err := sight(path, v.Node)
					life, known := got[seen]
					switch {
					case err != nil:
						return err
					case i > 0 && h.Position(v.Last) > h.Position(versions[i-1].Last):
						return fmt.Errorf("the versions of %s are out of order", path)
					case !known:
						got[seen] = lifetime{v.First.ID, v.Last.ID}
					case v.Kind != snap.Dir:
						return fmt.Errorf("%q is met twice", seen)
					case h.Position(v.First) < h.Position(h.Snapshot(life.first)):
						got[seen] = lifetime{v.First.ID, life.last}
					}
				}
				return nil
			})
			testenv.Must(t, err)
			if want := oneByOne(t, h, within); !maps.Equal(got, want) || len(unsearched.Gaps)+len(unsearched.Damaged) > 0 {
				t.Fatalf("seed %d, in %s:\n got %v\nwant %v\nunsearched: %v", seed, within, got, want, unsearched)
			}
		}
	}
}
