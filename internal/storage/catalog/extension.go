package catalog

import (
	"path"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/snap"
)

// A record may end with extensions: a tag and a string each. They say more about a
// snapshot, and never name stored data. So a build that does not know one can pass
// over it, or leave it out when it rewrites the catalog, and every snapshot still
// restores.
type extensionTag uint64

// The tags are part of the store's format.
const (
	beganTag extensionTag = iota + 1
	callTag
	namedTag
	reversalTag
	identityTag
	movesTag
)

const (
	irreversibleTag extensionTag = 13
	endingTag       extensionTag = 15
	forgottenTag    extensionTag = 17
	savedLateTag    extensionTag = 25
)

// encodeExtensions writes the extensions that have something to say.
func encodeExtensions(w *wire.Writer, s *snap.Snapshot) {
	extend := func(tag extensionTag, present bool, encode func(*wire.Writer)) {
		if present {
			var body wire.Writer
			encode(&body)
			w.Uint(uint64(tag))
			w.String(string(body))
		}
	}
	extend(beganTag, !s.Began.IsZero(), func(w *wire.Writer) { w.Int(s.Began.UnixNano()) })
	extend(callTag, s.Step.Hooked || s.Step.PromptNumber != 0 || s.Step.Dir != "" || s.Step.OnlyNamed, func(w *wire.Writer) {
		w.Bool(s.Step.Hooked)
		w.Int(int64(s.Step.PromptNumber))
		w.String(s.Step.Dir)
		w.Bool(s.Step.OnlyNamed)
	})
	extend(namedTag, len(s.Named) > 0, func(w *wire.Writer) { encodeStrings(w, s.Named) })
	extend(reversalTag, s.Reversal.Kind != "", func(w *wire.Writer) { encodeReversal(w, &s.Reversal) })
	hasIdentity := slices.ContainsFunc(s.Roots, func(root snap.Root) bool { return root.Identity.Known() })
	extend(identityTag, hasIdentity, func(w *wire.Writer) { encodeIdentities(w, s.Roots) })
	extend(endingTag, s.Ending != snap.Ending{}, func(w *wire.Writer) {
		w.Bool(s.Ending.Killed)
		w.Bool(s.Ending.Outlived)
	})
	extend(movesTag, len(s.Moves) > 0, func(w *wire.Writer) { encodeMoves(w, s) })
	extend(irreversibleTag, s.Step.Irreversible != "", func(w *wire.Writer) { w.String(s.Step.Irreversible) })
	extend(forgottenTag, len(s.Forgotten) > 0, func(w *wire.Writer) { encodeStrings(w, s.Forgotten) })
	extend(receiptTag, s.Receipt.Number != 0, func(w *wire.Writer) { encodeReceipt(w, &s.Receipt) })
	extend(savedLateTag, len(s.SavedLate) > 0, func(w *wire.Writer) { encodeStrings(w, s.SavedLate) })
	extend(pulledTag, !s.Pulled.IsZero(), func(w *wire.Writer) { w.Int(s.Pulled.UnixNano()) })
}

// decodeExtensions reads the rest of a record.
func decodeExtensions(record *wire.Reader, s *snap.Snapshot) {
	for record.More() {
		tag := extensionTag(record.Uint())
		r := wire.NewReader(record.String())
		switch tag {
		case beganTag:
			s.Began = time.Unix(0, r.Int())
		case callTag:
			s.Step.Hooked = r.Bool()
			s.Step.PromptNumber = int(r.Int())
			s.Step.Dir = r.String()
			s.Step.OnlyNamed = r.Bool()
		case irreversibleTag:
			s.Step.Irreversible = r.String()
		case namedTag:
			s.Named = decodeStrings[string](&r)
		case reversalTag:
			s.Reversal = decodeReversal(&r)
		case identityTag:
			decodeIdentities(&r, s.Roots)
		case endingTag:
			s.Ending = snap.Ending{Killed: r.Bool(), Outlived: r.Bool()}
		case movesTag:
			decodeMoves(&r, s)
		case forgottenTag:
			s.Forgotten = decodeStrings[string](&r)
		case savedLateTag:
			s.SavedLate = decodeStrings[string](&r)
		case receiptTag:
			s.Receipt = decodeReceipt(&r)
		case pulledTag:
			s.Pulled = time.Unix(0, r.Int())
		}
		if r.Err() != nil {
			record.Fail()
		}
	}
}

func encodeReversal(w *wire.Writer, reversal *snap.Reversal) {
	w.String(string(reversal.Kind))
	w.String(string(reversal.Source))
	encodeStrings(w, reversal.Undone)
	w.Bool(reversal.Partial)
	w.Bool(reversal.Hunks)
	w.Bool(reversal.AgentOnly)
	w.Bool(!reversal.Finished.IsZero())
	if !reversal.Finished.IsZero() {
		w.Int(reversal.Finished.UnixNano())
	}
}

func decodeReversal(r *wire.Reader) snap.Reversal {
	var reversal snap.Reversal
	reversal.Kind = snap.ReversalKind(r.String())
	reversal.Source = snap.ID(r.String())
	reversal.Undone = decodeStrings[snap.ID](r)
	reversal.Partial = r.Bool()
	reversal.Hunks = r.Bool()
	reversal.AgentOnly = r.Bool()
	if finished := r.Bool(); finished {
		reversal.Finished = time.Unix(0, r.Int())
	}
	if reversal.Kind == "" {
		r.Fail()
	}
	return reversal
}

func encodeIdentities(w *wire.Writer, roots []snap.Root) {
	for _, root := range roots {
		w.Uint(root.Identity.Inode)
		w.Int(root.Identity.Born)
		w.String(root.Identity.Handle)
	}
}

func decodeIdentities(r *wire.Reader, roots []snap.Root) {
	for i := range roots {
		identity := snap.Identity{Inode: r.Uint(), Born: r.Int(), Handle: r.String()}
		if identity.Known() {
			roots[i].Identity = identity
		}
	}
}

func encodeMoves(w *wire.Writer, s *snap.Snapshot) {
	w.Count(len(s.Moves))
	for _, move := range s.Moves {
		w.String(move.Old)
		w.String(move.New)
	}
	for _, root := range s.Roots {
		for i := range root.Parts {
			w.String(root.Parts[i].Origin)
			w.String(string(root.Parts[i].Renames))
		}
	}
}

func decodeMoves(r *wire.Reader, s *snap.Snapshot) {
	s.Moves = nil
	for range r.Count(2) {
		move := snap.Move{Old: r.String(), New: r.String()}
		if !path.IsAbs(move.Old) || !path.IsAbs(move.New) {
			r.Fail()
		}
		s.Moves = append(s.Moves, move)
	}
	if len(s.Moves) == 0 {
		r.Fail()
	}
	for _, root := range s.Roots {
		for i := range root.Parts {
			root.Parts[i].Origin, root.Parts[i].Renames = r.String(), snap.Renames(r.String())
		}
	}
}

func encodeStrings[S ~string](w *wire.Writer, list []S) {
	w.Count(len(list))
	for _, item := range list {
		w.String(string(item))
	}
}

func decodeStrings[S ~string](r *wire.Reader) []S {
	var list []S
	for range r.Count(1) {
		list = append(list, S(r.String()))
	}
	return list
}
