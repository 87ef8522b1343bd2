package repo

import "errors"

// The store keeps copies of snapguard and of its configuration, which are what a
// user needs after losing their home.

// Binary returns the path of the store's copy of snapguard.
func (r *Repo) Binary() string { return r.store.Binary() }

// ConfigCopy returns the path of the store's copy of the configuration.
func (r *Repo) ConfigCopy() string { return r.store.ConfigCopy() }

// KeepBinary copies the running program into the store, if the copy there is
// another and that leaves floor bytes free. Unless thorough, it goes by size and mtime.
func (r *Repo) KeepBinary(floor int64, thorough bool) error {
	return writeError(r.store.KeepBinary(floor, thorough))
}

// KeepConfig makes source the last good copy of the configuration. A nil source
// leaves the copy as it is.
func (r *Repo) KeepConfig(source []byte) error {
	err := r.store.KeepConfig(source)
	if IsFull(err) {
		r.store.SpendReserve()
		err = r.store.KeepConfig(source)
	}
	return err
}

// KeepCopies is KeepBinary and KeepConfig.
func (r *Repo) KeepCopies(floor int64, thorough bool, config []byte) error {
	return errors.Join(r.store.KeepBinary(floor, thorough), r.KeepConfig(config))
}
