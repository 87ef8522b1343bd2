package repo

import "github.com/snapguard/snapguard/internal/storage/catalog"

// A Stamp differs from an earlier one if any process has changed the records since.
type Stamp = catalog.Stamp

// Stamp is cheap enough to ask for every second.
func (r *Repo) Stamp() Stamp { return r.catalog.Stamp() }
