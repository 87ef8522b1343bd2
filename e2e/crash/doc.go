// Package crash tests that the store outlasts power cuts, failing and full disks,
// kill -9, damage and other processes. It runs the real binary on real
// filesystems, and imports no part of snapguard.
//
// The tests of faults, damage and space start it thousands of times, so they are
// left out under the race detector, and make test-crash runs them without.
package crash
