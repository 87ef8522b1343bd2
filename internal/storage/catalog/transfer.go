package catalog

// Records go from one store to another with their ids.

import (
	"context"
	"time"

	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/snap"
)

// Encode returns a snapshot's record.
func Encode(s *snap.Snapshot) string {
	var w wire.Writer
	encodeSnapshot(&w, s)
	return string(w)
}

// Decode reads what Encode wrote.
func Decode(record string) (snap.Snapshot, error) {
	var s snap.Snapshot
	r := wire.NewReader(record)
	decodeSnapshot(&r, &s)
	return s, r.Err()
}

// Put records a snapshot under the id that it has, in place of any that has it too.
func (c Catalog) Put(ctx context.Context, s *snap.Snapshot) error {
	return c.locked(ctx, func() error { return c.put(s) })
}

// Compact writes the catalog anew if a copy has grown past limit bytes.
func (c Catalog) Compact(ctx context.Context, limit int64) error {
	if c.Stamp()[0].Size <= limit {
		return nil
	}
	_, err := c.Update(ctx, func(*Contents) (bool, error) { return true, nil })
	return err
}

const (
	receiptTag extensionTag = iota + 20
	pulledTag
)

func encodeReceipt(w *wire.Writer, receipt *snap.Receipt) {
	w.Uint(receipt.Number)
	w.Int(receipt.Time.UnixNano())
	w.Int(receipt.Until.Unix()) // A long hold ends after the last year that nanoseconds can count.
}

func decodeReceipt(r *wire.Reader) snap.Receipt {
	receipt := snap.Receipt{Number: r.Uint(), Time: time.Unix(0, r.Int()), Until: time.Unix(r.Int(), 0)}
	if receipt.Number == 0 {
		r.Fail()
	}
	return receipt
}
