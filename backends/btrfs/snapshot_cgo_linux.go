//go:build cgo

package btrfs

import "github.com/containerd/btrfs/v2"

// snapshot makes dst a read-only snapshot of the subvolume src, and commits it.
var snapshot = func(dst, src string) error { return btrfs.SubvolSnapshot(dst, src, true) }
