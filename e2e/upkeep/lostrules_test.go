package upkeep

import (
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestTheLossOfConfiguredRootsIsSaid(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Configure(`roots = ["` + w.Top + `/tmp"]`)
	w.Wrap(`true`).Omits("NOT protected")
	w.Sh(`rm -r ~/.config`)
	w.Wrap(`true`).Says("config.toml is gone", "NOT protected")
	w.Configure(``)
	w.Wrap(`true`).Omits("NOT protected")
}

func TestNoDeletionIsSuggestedWhereNoneWouldHelp(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Sh(`echo secret >.env`)
	w.Wrap(`rm .env`)
	w.Configure("[store]\nmin_free = \"5000TiB\"")
	w.Sh(`echo new >f`)
	w.Try("snapshot").Exits(1).Says("store.min_free").Omits("snapguard delete")
}
