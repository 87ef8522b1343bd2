package portable

import (
	"strings"

	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/snap"
)

// A layout says where the bytes of a file or of a directory's node are.
type layout struct {
	// clone is the name of a file in cloneDir. If it is set, the rest is not.
	clone string
	// data are the ranges that are not holes; the chunks hold them end to end.
	data   []snap.Extent
	chunks []chunk
}

type chunk struct {
	id     pack.ID
	length int64
}

// An entry's Ref is empty for a file that is one blob with no holes, since its
// digest is that blob's ID. Otherwise it starts with one of these.
const (
	refChunks = "c"
	refClone  = "r"
)

// describe sets the reference and the digest of a file's entry.
func (l *layout) describe(e *snap.Entry) {
	e.Ref, e.Digest = "", snap.Digest{}
	switch {
	case l.clone != "":
		e.Ref = refClone + l.clone
	case e.Size == 0:
	case len(l.chunks) == 1 && !e.Sparse:
		e.Digest = l.chunks[0].id
	default:
		e.Ref = l.ref()
		e.Digest = pack.Sum([]byte(e.Ref))
	}
}

func (l *layout) ref() string {
	w := wire.Writer(refChunks)
	w.Count(len(l.data))
	for _, extent := range l.data {
		w.Int(extent.Offset)
		w.Int(extent.Length)
	}
	w.Count(len(l.chunks))
	for _, c := range l.chunks {
		w.Fixed(c.id[:])
		w.Int(c.length)
	}
	return string(w)
}

func layoutOf(e *snap.Entry) (layout, error) {
	if name, ok := strings.CutPrefix(e.Ref, refClone); ok && name != "" && !strings.ContainsAny(name, "/.") {
		return layout{clone: name}, nil
	}
	if e.Ref == "" && e.Kind == snap.File && e.Size <= pack.MaxBlob {
		if e.Size == 0 {
			return layout{}, nil
		}
		return layout{data: []snap.Extent{{Length: e.Size}}, chunks: []chunk{{e.Digest, e.Size}}}, nil
	}
	encoded, ok := strings.CutPrefix(e.Ref, refChunks)
	r := wire.NewReader(encoded)
	var l layout
	var end, inData, inChunks int64
	for range r.Count(2) {
		extent := snap.Extent{Offset: r.Size(), Length: r.Size()}
		ok = ok && extent.Offset >= end && extent.Length > 0 && extent.Length <= e.Size-extent.Offset
		if !ok {
			break
		}
		l.data, end, inData = append(l.data, extent), extent.Offset+extent.Length, inData+extent.Length
	}
	for range r.Count(len(pack.ID{}) + 1) {
		var c chunk
		r.Fixed(c.id[:])
		c.length = r.Size()
		ok = ok && c.length > 0 && c.length <= pack.MaxBlob
		l.chunks, inChunks = append(l.chunks, c), inChunks+c.length
	}
	if !ok || e.Kind == snap.File && inData != inChunks {
		r.Fail()
	}
	return l, malformed(r.Err())
}
