//go:build !cgo

package btrfs

// snapshot is missing, as the library needs cgo. Snapshots that another build
// took are still read and collected.
var snapshot func(dst, src string) error
