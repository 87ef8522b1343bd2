package wire

import "github.com/snapguard/snapguard/snap"

// Totals appends t.
func (w *Writer) Totals(t snap.Totals) {
	w.Bool(t.Counted)
	for _, n := range [...]int64{t.Files, t.Bytes, t.Gaps, t.Mounts, t.Pending, t.PendingBytes, t.Volatile} {
		w.Int(n)
	}
}

// Totals reads what Writer.Totals wrote.
func (r *Reader) Totals() snap.Totals {
	return snap.Totals{
		Counted: r.Bool(), Files: r.Int(), Bytes: r.Int(), Gaps: r.Int(), Mounts: r.Int(),
		Pending: r.Int(), PendingBytes: r.Int(), Volatile: r.Int(),
	}
}

// Digest appends d, which takes one byte if it is not known.
func (w *Writer) Digest(d *snap.Digest) {
	w.Bool(d.Known())
	if d.Known() {
		w.Fixed(d[:])
	}
}

// Digest reads what Writer.Digest wrote.
func (r *Reader) Digest(d *snap.Digest) {
	if r.Bool() {
		r.Fixed(d[:])
	}
}
