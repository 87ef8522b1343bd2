package vault

import (
	"os"
	"syscall"

	"github.com/snapguard/snapguard/internal/storage/store"
)

// A NotOwnerError refuses one of the owner's commands to anyone else. That includes
// root, whose files the server could not read.
type NotOwnerError struct {
	Dir string
	// Owner is the id of the account that keeps the vault, if it is Known.
	Owner uint32
	Known bool
}

func (e *NotOwnerError) Error() string { return "another account keeps the vault in " + e.Dir }

// CheckOwner fails if a directory is another account's.
func CheckOwner(dir string) error {
	info, err := os.Stat(dir)
	if os.IsPermission(err) {
		return &NotOwnerError{Dir: dir}
	}
	if err != nil {
		return &NotAVaultError{Dir: dir}
	}
	if inner, err := os.Stat(store.At(dir).Dir); err == nil { // The top may be a mount point of root's.
		info = inner
	}
	if owner := info.Sys().(*syscall.Stat_t).Uid; int(owner) != os.Geteuid() {
		return &NotOwnerError{Dir: dir, Owner: owner, Known: true}
	}
	return nil
}
