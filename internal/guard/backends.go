package guard

import (
	"os"

	"github.com/snapguard/snapguard/backends"
)

func (g *Guard) chooseBackends() backends.Set {
	set := backends.Set{All: []backends.Backend{g.portable.Reflinking(), g.portable}}
	for _, backend := range set.All {
		if g.Backend == "" || g.Backend == backend.Name() {
			set.Candidates = append(set.Candidates, backend)
		}
	}
	return set
}

// makeStoreDir makes the directory that holds all of the store's data.
func (g *Guard) makeStoreDir(path string) error { return os.Mkdir(path, 0o700) }
