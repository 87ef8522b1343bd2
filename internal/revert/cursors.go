package revert

import (
	"slices"
	"sync"

	"github.com/snapguard/snapguard/snap"
)

// maxIdleCursors is enough for three states of a path in each of a few goroutines.
const maxIdleCursors = 16

// idleCursors are those through which states' files were read last. With a new cursor
// for each file, every directory above it would be read again. They are closed when a plan
// has been made, and again when it is closed.
var idleCursors cursorPool

type cursorPool struct {
	mu sync.Mutex
	// idle has the one that was used last at its end.
	idle []pooledCursor
}

// A pooledCursor is in the one root of a view whose top is that entry.
type pooledCursor struct {
	*snap.Cursor
	root string
	top  *snap.Entry
}

// take returns a cursor that can find a path in a view, for the caller to give back.
func (p *cursorPool) take(view snap.View, path string) pooledCursor {
	root := ""
	for dir := range view {
		if snap.Within(path, dir) && len(dir) > len(root) {
			root = dir
		}
	}
	top := view[root].Entry
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, cursor := range slices.Backward(p.idle) {
		if cursor.top == top && cursor.root == root {
			p.idle = slices.Delete(p.idle, i, i+1)
			return cursor
		}
	}
	return pooledCursor{snap.View{root: view[root]}.Cursor(), root, top}
}

func (p *cursorPool) giveBack(cursor pooledCursor) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == maxIdleCursors {
		p.idle[0].Close()
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	p.idle = append(p.idle, cursor)
}

func (p *cursorPool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, cursor := range p.idle {
		cursor.Close()
	}
	p.idle = nil
}
