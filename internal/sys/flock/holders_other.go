//go:build !linux

package flock

// holders names no one, since only Linux tells who has a lock.
func holders(string, Mode) []Holder { return nil }
