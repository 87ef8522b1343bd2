package pack

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/snapguard/snapguard/internal/storage/wire"
)

// FuzzSealedTable reaches what the checksums shield from FuzzTable.
func FuzzSealedTable(f *testing.F) {
	slotsOf := func(bucket, directory []byte) ([]slot, error) {
		data := wire.AppendCRC(bytes.Clone(bucket), 0)
		data = wire.AppendCRC(append(data, directory...), len(data))
		data = binary.LittleEndian.AppendUint32(data, uint32(len(directory)+4))
		table, err := readTable(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return nil, err
		}
		return table.all()
	}
	bucket, directory := make([]byte, slotSize), []byte{0, 4, 1, 0, 0, 0}
	if slots, err := slotsOf(bucket, directory); len(slots) != 1 || err != nil {
		f.Fatalf("the seed gives %d slots, and error %v", len(slots), err)
	}
	f.Add(bucket, directory)
	f.Fuzz(func(t *testing.T, bucket, directory []byte) {
		if slots, _ := slotsOf(bucket, directory); len(slots)*slotSize > len(bucket) {
			t.Fatalf("%d slots from %d bytes", len(slots), len(bucket))
		}
	})
}
