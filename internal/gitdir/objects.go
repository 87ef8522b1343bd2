package gitdir

import (
	"bufio"
	"compress/zlib"
	"encoding/hex"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/snapguard/snapguard/snap"
)

const (
	// maxObject bounds one commit, tree or blob in memory.
	maxObject = 16 << 20
	// maxWork bounds all that one Objects inflates or copies, since a small
	// pack can describe any amount.
	maxWork = 1 << 30
	// maxStores bounds a chain of alternates, which may be a loop.
	maxStores = 8
)

// objectType is the number that packs use.
type objectType uint8

const (
	commitObject objectType = 1
	treeObject   objectType = 2
	blobObject   objectType = 3
	tagObject    objectType = 4
	offsetDelta  objectType = 6
	refDelta     objectType = 7
)

var objectTypes = map[string]objectType{"commit": commitObject, "tree": treeObject, "blob": blobObject, "tag": tagObject}

// The zero object is one that is missing, damaged or too large.
type object struct {
	kind objectType
	data []byte
}

// Objects reads a repository's loose and packed objects, for one goroutine.
type Objects struct {
	// Partial is set if some objects may be where the view does not reach.
	Partial bool

	format  Format
	loose   *snap.Cursor
	dirs    []string
	packs   []*pack
	cursors []*snap.Cursor
	blocks  cache[blockKey, []byte]
	bases   cache[blockKey, object]
	trees   cache[ID, map[string]TreeEntry]
	zlib    io.ReadCloser
	work    int64
}

// OpenObjects opens the objects of the repository at commonDir, and those of
// its alternates. The caller closes the result.
func OpenObjects(view snap.View, commonDir string, format Format) *Objects {
	o := &Objects{format: format, loose: view.Cursor(), dirs: []string{snap.Join(commonDir, "objects")}}
	for i := 0; i < len(o.dirs); i++ {
		alternates, _ := o.loose.ReadFile(o.dirs[i]+"/info/alternates", maxLine)
		for line := range strings.Lines(string(alternates)) {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' && len(o.dirs) < maxStores {
				o.dirs = append(o.dirs, resolve(o.dirs[i], line))
			}
		}
		// A cursor that stays in one directory keeps its files open.
		o.cursors = append(o.cursors, view.Cursor())
		o.findPacks(o.cursors[i], o.dirs[i]+"/pack")
	}
	return o
}

func (o *Objects) findPacks(c *snap.Cursor, dir string) {
	n, err := c.Find(dir)
	if err != nil {
		o.Partial = true
		return
	}
	list, err := n.List()
	o.Partial = o.Partial || err != nil || n.Gap != 0
	defer list.Close()
	for i := range list.Entries {
		o.Partial = o.Partial || list.Entries[i].Gap != 0
		if stem, ok := strings.CutSuffix(list.Entries[i].Name, ".idx"); ok && list.Get(stem+".pack").Present() {
			stem = snap.Join(dir, stem)
			o.packs = append(o.packs, &pack{
				index: &blockFile{cursor: c, path: stem + ".idx", blocks: &o.blocks},
				data:  &blockFile{cursor: c, path: stem + ".pack", blocks: &o.blocks},
			})
		}
	}
}

// Close releases the open files.
func (o *Objects) Close() {
	for _, p := range o.packs {
		p.index.close()
		p.data.close()
	}
	for _, c := range o.cursors {
		c.Close()
	}
	o.loose.Close()
}

// Has reports whether the object is stored, without reading it.
func (o *Objects) Has(id ID) bool {
	p, _ := o.findPacked(id)
	return p != nil || o.findLoose(id).Present()
}

// Blob returns a file's content, if it is there and of moderate size.
func (o *Objects) Blob(id ID) ([]byte, bool) {
	blob := o.read(id, 0)
	return blob.data, blob.kind == blobObject
}

func (o *Objects) read(id ID, depth int) object {
	if p, offset := o.findPacked(id); p != nil {
		return o.unpack(p, offset, depth)
	}
	n := o.findLoose(id)
	if !n.Present() {
		return object{}
	}
	content, err := n.Open()
	if err != nil {
		return object{}
	}
	defer content.Close()
	return o.parseLoose(io.NewSectionReader(content, 0, n.Size))
}

func (o *Objects) findPacked(id ID) (*pack, int64) {
	if len(id) != int(o.format) {
		return nil, 0
	}
	for _, p := range o.packs {
		if offset, ok := p.find(id); ok {
			return p, offset
		}
	}
	return nil, 0
}

func (o *Objects) findLoose(id ID) snap.Node {
	if len(id) == int(o.format) {
		name := hex.EncodeToString([]byte(id))
		for _, dir := range o.dirs {
			if n, err := o.loose.Find(dir + "/" + name[:2] + "/" + name[2:]); err == nil && n.Present() && n.Kind == snap.File {
				return n
			}
		}
	}
	return snap.Unknown(0)
}

func (o *Objects) parseLoose(file io.Reader) object {
	if o.startInflating(file) != nil {
		return object{}
	}
	r := bufio.NewReaderSize(o.zlib, 64)
	header, err := r.ReadSlice(0)
	if err != nil {
		return object{}
	}
	kind, digits, _ := strings.Cut(string(header[:len(header)-1]), " ")
	size, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return object{}
	}
	data, err := o.take(r, size)
	if err != nil {
		return object{}
	}
	return object{objectTypes[kind], data}
}

// startInflating reuses one reader, since each holds a large window.
func (o *Objects) startInflating(r io.Reader) (err error) {
	if reusable, ok := o.zlib.(zlib.Resetter); ok {
		return reusable.Reset(r, nil)
	}
	o.zlib, err = zlib.NewReader(r)
	return err
}

var errTooLarge = errors.New("too much to read")

func (o *Objects) take(r io.Reader, size int64) ([]byte, error) {
	if !o.afford(size) {
		return nil, errTooLarge
	}
	data := make([]byte, size)
	_, err := io.ReadFull(r, data)
	return data, err
}

// afford charges a minimum, so that many tiny objects are bounded too.
func (o *Objects) afford(size int64) bool {
	if size < 0 || size > maxObject {
		return false
	}
	o.work += max(size, 1<<10)
	return o.work <= maxWork
}
