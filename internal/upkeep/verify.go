package upkeep

import (
	"context"
	"errors"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

// Verify checks that every snapshot has all its data, reads and hashes the n'th
// of some equal shares of that, counting from zero, and rebuilds what can be
// rebuilt. Only the daemon checks less than the whole.
func Verify(ctx context.Context, e *env.Env, n, shares int) (*repo.Verdict, error) {
	v := new(repo.Verdict)
	if e.Repo.IsNew() {
		return v, nil
	}
	whole := shares == 1
	if !whole {
		// The daemon leaves a lost catalog to the user, who must see what is salvaged.
		if err := e.Repo.CheckCatalog(); err != nil {
			return v, err
		}
	}
	err := e.Repo.MendRecords(ctx, v, e.Home)
	if err == nil && whole { // The daemon may be an older snapguard than the copy is.
		renewCopies(ctx, e)
	}
	if err == nil {
		err = e.Repo.Verify(ctx, v, repo.Share{N: n, Of: shares}, e.Progress)
	}
	if err == nil || errors.Is(err, snap.ErrDamaged) {
		e.Repo.Counters().Verify(e.Now(), err == nil && v.Sound())
	}
	return v, err
}
