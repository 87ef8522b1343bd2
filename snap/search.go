package snap

// A listing takes about 400 bytes for each name. So a directory of which only some
// names are wanted is not listed, if its backend can look them up.

// A searcher is a Tree that can open a child directory as Dir does, but may return a finder.
type searcher interface {
	Search(e *Entry) (Tree, error)
}

// A finder is a Tree that has no Entries, and looks its children up one by one.
type finder interface {
	// Find returns nil for a name that a listing would not have.
	Find(name string) (*Entry, error)
}

// Search is List for a caller that only uses Get. The listing's Entries may be nil.
func (n Node) Search() (Listing, error) {
	if !n.IsDir() {
		return n.List()
	}
	tree, err := n.search()
	if err != nil {
		return Listing{rest: GapOf(err)}, err
	}
	return Listing{Entries: tree.Entries(), tree: tree, rest: n.Rest}, nil
}

func (n Node) search() (Tree, error) {
	if in, can := n.In.(searcher); can {
		return in.Search(n.Entry)
	}
	return n.In.Dir(n.Entry)
}

// find is Get in a listing that has no Entries. With an error, the child is unknown.
func (l Listing) find(name string) (Node, error) {
	in, can := l.tree.(finder)
	if !can {
		return Unknown(l.rest), nil
	}
	e, err := in.Find(name)
	switch {
	case err != nil:
		return Unknown(Unreadable), err
	case e == nil:
		return Unknown(l.rest), nil
	}
	return Node{e, l.tree}, nil
}

// manyEntries is from how many a listing is too large to stay in memory for the sake of a few.
const manyEntries = 256

// keepable is Get for a child whose entry may outlive the listing.
func (l Listing) keepable(name string) (Node, error) {
	if l.Entries == nil {
		return l.find(name)
	}
	n := l.Get(name)
	if len(l.Entries) >= manyEntries {
		n.Entry = n.Clone()
	}
	return n, nil
}
