package repo

// The store keeps copies of snapguard and of its configuration, which are what a
// user needs after losing their home.

// Binary returns the path of the store's copy of snapguard.
func (r *Repo) Binary() string { return r.store.Binary() }

// ConfigCopy returns the path of the store's copy of the configuration.
func (r *Repo) ConfigCopy() string { return r.store.ConfigCopy() }

// NamedConfigCopies returns the paths of the copies of configuration files that the user named.
func (r *Repo) NamedConfigCopies() ([]string, error) { return r.store.NamedConfigCopies() }

// KeepBinary copies the running program into the store, if the copy there is
// another and that leaves floor bytes free. Unless thorough, it goes by size and mtime.
func (r *Repo) KeepBinary(floor int64, thorough bool) error {
	return writeError(r.store.KeepBinary(floor, thorough))
}

// KeepConfig makes source the last good copy of the file that the user named, or
// with "" of their own file. A nil source leaves the copy as it is.
func (r *Repo) KeepConfig(named string, source []byte) error {
	err := r.store.KeepConfig(named, source)
	if IsFull(err) {
		r.store.SpendReserve()
		err = r.store.KeepConfig(named, source)
	}
	return err
}
