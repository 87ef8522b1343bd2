package watcher

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/snap"
)

// An epoch is the time between two answers. A token names one.
type epoch uint64

// A node is a directory. The nodes form one tree from "/" down, whatever the
// roots are, so that a workspace inside home is watched once. A node starts
// without a watch, and without one anything below it may have changed.
type node struct {
	parent   *node
	name     string
	children map[string]*node
	inode    inodeID
	// watch is inotify's descriptor, or zero.
	watch int32
	// unwatched counts the nodes without a watch, at and below this one.
	unwatched int32
	queued    bool
	removed   bool
	// watched is when the watch began, changed when a child last changed, and
	// latest the last of either, at or below this node.
	watched, changed, latest epoch
}

type inodeID struct{ device, number uint64 }

func idOf(st *unix.Stat_t) inodeID { return inodeID{st.Dev, st.Ino} }

func (n *node) path() string {
	var names []string
	for ; n.parent != nil; n = n.parent {
		names = append(names, n.name)
	}
	slices.Reverse(names)
	return "/" + strings.Join(names, "/")
}

// watchedSince reports whether n has had its watch from that epoch on.
func (n *node) watchedSince(then epoch) bool { return n.watch != 0 && n.watched <= then }

// find returns the node at path, or nil. n is the top of the tree.
func (n *node) find(path string) *node {
	for _, name := range snap.Steps("/", path) {
		n = n.children[name]
		if n == nil {
			break
		}
	}
	return n
}

// child returns the child of that name, adding it if it is new.
func (n *node) child(name string) *node {
	c := n.children[name]
	if c == nil {
		if n.children == nil {
			n.children = map[string]*node{}
		}
		c = &node{parent: n, name: name}
		n.children[name] = c
		c.countUnwatched(1)
	}
	return c
}

// remove takes out a node that has no watch at or below it.
func (n *node) remove() {
	n.countUnwatched(-n.unwatched)
	n.removed = true
	delete(n.parent.children, n.name)
}

func (n *node) countUnwatched(more int32) {
	for ; n != nil; n = n.parent {
		n.unwatched += more
	}
}

// touch notes that a child changed.
func (n *node) touch(now epoch) {
	n.changed = now
	for ; n != nil && n.latest != now; n = n.parent {
		n.latest = now
	}
}
