// Package proc reads from /proc what other processes are doing: which files
// they can write to, and who started them. Other users' processes show no files,
// and any process may end while it is being read. It imports no other part of
// snapguard.
package proc
