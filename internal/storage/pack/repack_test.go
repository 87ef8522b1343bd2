package pack

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"testing"

	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

func putFast(t *testing.T, s *Store, blobs [][]byte) []Info {
	w := s.NewWriter()
	for _, blob := range blobs {
		_, err := w.Put(Sum(blob), blob, Fast)
		testenv.Must(t, err)
	}
	testenv.Must(t, w.Commit())
	loose, err := s.Loose()
	testenv.Must(t, err)
	return loose
}

func fastStore(t *testing.T) *Store {
	s := newStore(t)
	s.AllowFast = func() bool { return true }
	return s
}

func repack(t *testing.T, s *Store, p Info) *Move {
	r, err := s.NewRepacker(Effort{Workers: 2})
	testenv.Must(t, err)
	m, err := r.Prepare(t.Context(), p)
	testenv.Must(t, err)
	testenv.Must(t, m.Save(t.Context(), everything))
	testenv.Must(t, m.Finish())
	return m
}

func TestFastRecordsNeedLeave(t *testing.T) {
	s, blobs := newStore(t), blobsOf(1, 4, 600)
	if loose := putFast(t, s, blobs); len(loose) != 0 || lost(t, s, blobs) != 0 {
		t.Fatalf("loose packs: %v", loose)
	}
}

func TestAMoveKeepsAPackLooseAndRepackingDoesNot(t *testing.T) {
	s, blobs := fastStore(t), blobsOf(1, 10, 600)
	m := s.NewMove(putFast(t, s, blobs))
	testenv.Must(t, m.Save(t.Context(), everything))
	testenv.Must(t, m.Finish())
	loose := putFast(t, s, nil)
	if len(loose) != 1 {
		t.Fatalf("loose packs after a move: %v", loose)
	}
	stale := reopen(s)
	lost(t, stale, blobs)
	if repack(t, s, loose[0]).MetDamage() || len(putFast(t, s, nil)) != 0 || lost(t, stale, blobs) != 0 {
		t.Fatal("repacking met damage, left a loose pack, or lost a blob")
	}
}

func TestRepackingGoesByTheHash(t *testing.T) {
	s, blobs := fastStore(t), blobsOf(1, 4, 600)
	w := s.NewWriter()
	for i, blob := range blobs {
		// One record has a right checksum and another blob's bytes.
		record, err := Encode(blobs[max(i, 1)], Fast)
		testenv.Must(t, errors.Join(err, w.append(Sum(blob), record)))
	}
	testenv.Must(t, w.Commit())
	loose := putFast(t, s, nil)[0]
	original, err := os.ReadFile(s.packPath(loose))
	testenv.Must(t, err)
	m := repack(t, s, loose)
	aside, err := os.ReadFile(s.path(damagedDir) + "/" + loose.Name)
	testenv.Must(t, err)
	if has, _ := s.Has(Sum(blobs[0])); has || !m.MetDamage() || !bytes.Equal(aside, original) || lost(t, s, blobs[1:]) != 0 {
		t.Fatal("the wrong blob was kept, or a sound one or the old pack was not")
	}
}

func recordOf(stored []byte, plain uint32) []byte {
	head := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, uint32(len(stored))), plain)
	return wire.AppendCRC(append(head, stored...), 0)
}

func FuzzFastRecord(f *testing.F) {
	record, err := Encode(bytes.Repeat([]byte("snapguard"), 100), Fast)
	testenv.Must(f, err)
	f.Add(record[recordHead+1:len(record)-4], uint32(900))
	f.Add(binary.AppendUvarint(nil, 1<<32-1), uint32(MaxBlob))
	f.Fuzz(func(t *testing.T, block []byte, plain uint32) {
		plain %= MaxBlob + 1
		blob, err := decodeRecord(nil, recordOf(append([]byte{fastMark}, block...), plain))
		if err == nil && len(blob) != int(plain) || err != nil && !errors.Is(err, snap.ErrDamaged) {
			t.Fatalf("%d bytes for a length of %d, and error %v", len(blob), plain, err)
		}
	})
}
