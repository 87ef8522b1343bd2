package pack

// Blobs go from one store to another as records, so that none is compressed twice.

import (
	"encoding/binary"
	"fmt"

	"github.com/snapguard/snapguard/snap"
)

// MaxRecord is the size of the largest record.
const MaxRecord = MaxBlob + recordOverhead

// Record calls use with a blob's record, whose checksum is right. It is good until use returns.
func (s *Store) Record(id ID, use func(record []byte)) error {
	return s.read(id, func(record []byte) error {
		use(record)
		return nil
	})
}

// Length returns the length of a blob, after checking its record's checksum.
func (s *Store) Length(id ID) (length int64, err error) {
	err = s.Record(id, func(record []byte) { length = int64(binary.LittleEndian.Uint32(record[4:])) })
	return length, err
}

// HasSound is Has for a caller that can replace a bad copy. It counts on the blob
// staying, so Commit makes that safe too.
func (w *Writer) HasSound(id ID) (bool, error) {
	w.used.Store(true)
	return w.store.hasSound(id)
}

// Encode returns the record of a blob.
func Encode(blob []byte, compression Compression) ([]byte, error) {
	return encodeRecord(nil, blob, compression)
}

// Decode returns the blob in a record that may be anything, in buf if that is large
// enough. It expands no more than MaxBlob bytes, and checks the hash.
func Decode(id ID, record, buf []byte) ([]byte, error) {
	if len(record) == 0 || recordLength(record) != len(record) {
		return nil, fmt.Errorf("%w: blob %x fails its checksum", snap.ErrDamaged, id[:6])
	}
	return decodeChecked(buf, record, id)
}

// Tighten returns a Fast record as a Compressed one, and any other as it is. The record may be anything.
func Tighten(id ID, record []byte) ([]byte, error) {
	if !IsFast(record) {
		return record, nil
	}
	buf := records.Get().(*[]byte)
	defer records.Put(buf)
	blob, err := Decode(id, record, *buf)
	if err != nil {
		return nil, err
	}
	*buf = blob
	return Encode(blob, Compressed)
}

// Receive is Put for a record from another store, which it does not trust.
func (w *Writer) Receive(id ID, record []byte) error {
	buf := records.Get().(*[]byte)
	defer records.Put(buf)
	blob, err := Decode(id, record, *buf)
	if err != nil {
		return err
	}
	*buf = blob
	if IsFast(record) && !w.allowsFast() {
		_, err := w.Put(id, blob, Compressed)
		return err
	}
	has, err := w.HasSound(id)
	if has || err != nil {
		return err
	}
	mine, err := w.claim(id)
	if !mine || err != nil {
		return err
	}
	return w.append(id, record)
}
