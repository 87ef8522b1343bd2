package portable

import (
	"encoding/hex"
	"fmt"
	"os"

	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/internal/sys/durable"
	"github.com/snapguard/snapguard/snap"
)

// A head is the last capture of a path, recorded or not: the stat cache for
// the next one. Losing it costs only time.
type head struct {
	part snap.Part
	// token is the journal's name for the moment before the capture, and rules a
	// hash of the rules that it followed.
	token, rules string
	// packs are those that existed. While they all still do, so does every blob
	// that the capture refers to.
	packs []pack.Info
}

func hashOf(text string) string {
	sum := pack.Sum([]byte(text))
	return hex.EncodeToString(sum[:16])
}

func hashRules(rules snap.Rules) string { return hashOf(fmt.Sprintf("%#v", rules)) }

func (h *head) encode() []byte {
	var w wire.Writer
	for _, s := range []string{h.part.Path, h.part.Ref, h.token, h.rules} {
		w.String(s)
	}
	pack.WriteInfos(&w, h.packs)
	return wire.AppendCRC(w, 0)
}

func decodeHead(sealed []byte) *head {
	data, ok := wire.CheckCRC(sealed)
	r := wire.NewReader(string(data))
	h := &head{part: snap.Part{Path: r.String(), Ref: r.String()}, token: r.String(), rules: r.String(), packs: pack.ReadInfos(&r)}
	top, err := topOf(h.part)
	if !ok || r.Err() != nil || err != nil {
		return nil
	}
	h.part = newPart(h.part.Path, snap.Copy, top)
	return h
}

// readHead returns nil if there is no sound head in the file of that name.
func (s *Store) readHead(name string) *head {
	sealed, err := os.ReadFile(s.path(headDir, name))
	if err != nil {
		return nil
	}
	return decodeHead(sealed)
}

func (s *Store) writeHead(h *head) {
	var err error
	if h.packs, err = s.packs.Packs(); err == nil && durable.MkdirAll(s.path(headDir)) == nil {
		_ = durable.WriteCache(s.path(tmpDir), s.path(headDir, hashOf(h.part.Path)), h.encode()) // See head.
	}
}

// Known returns the last capture of a path, or an absent node. It is fit only
// for dirtree.Options.Known, since no record may keep it alive.
func (s *Store) Known(path string) snap.Node {
	if h := s.readHead(hashOf(path)); h != nil {
		if n, err := s.Open(h.part); err == nil {
			return n
		}
	}
	return snap.Unknown(0)
}
