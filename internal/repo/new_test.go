package repo

import (
	"errors"
	"os"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

func TestAStoreInDoubtIsNotNew(t *testing.T) {
	for name, leave := range map[string]func(*Repo) error{
		"btrfs snapshots":           func(r *Repo) error { return os.Mkdir(r.store.Path("btrfs"), 0o700) },
		"ZFS snapshots":             func(r *Repo) error { return os.Mkdir(r.store.Path("zfs"), 0o700) },
		"packs that cannot be seen": func(r *Repo) error { return os.Symlink("packs", r.store.Path("packs")) },
	} {
		t.Run(name, func(t *testing.T) {
			r, err := Open(Options{Path: testenv.Dir(t) + "/store"})
			testenv.Must(t, err)
			testenv.Must(t, os.MkdirAll(r.Dir(), 0o700))
			if !r.IsNew() {
				t.Fatal("an empty store is not new")
			}
			testenv.Must(t, leave(r))
			if _, gone := errors.AsType[*CatalogGoneError](r.Create(t.Context())); !gone {
				t.Error("the lost catalog went unnoticed")
			}
		})
	}
}
