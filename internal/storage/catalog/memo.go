package catalog

import (
	"bytes"
	"os"
	"slices"
	"sync"
)

// An ending tells the states of a copy apart: its length, and the checksum of
// its last frame, which covers that frame's generation and number.
type ending struct {
	size     int64
	checksum [4]byte
}

func endingOf(data []byte, size int64) ending { return ending{size, [4]byte(data[len(data)-4:])} }

// ends reports whether a file has this ending.
func (e ending) ends(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	var tail [5]byte
	n, _ := f.ReadAt(tail[:], e.size-4) // The end of the file is expected.
	return bytes.Equal(tail[:n], e.checksum[:])
}

// A memo is the last sound state that this process read or wrote. One command
// looks at the catalog several times, and a session at every checkpoint.
type memo struct {
	mu    sync.Mutex
	state state

	// viewing guards the view, and the stamp of the last state that had none.
	viewing   sync.Mutex
	view      *view
	unindexed Stamp
}

// recall returns the state if both copies still end as they did. Its
// snapshots are shared, and must not be changed.
func (m *memo) recall(copies [2]string) (state, bool) {
	m.mu.Lock()
	s := m.state
	m.mu.Unlock()
	if !s.appendable || !s.end.ends(copies[0]) || !s.end.ends(copies[1]) {
		return state{}, false
	}
	s.Snapshots = slices.Clip(s.Snapshots)
	return s, true
}

func (m *memo) keep(s state) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state = s
}
