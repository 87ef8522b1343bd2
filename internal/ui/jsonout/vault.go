package jsonout

import (
	"io"
	"time"

	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/internal/vault"
	"github.com/snapguard/snapguard/snap"
)

type vaultStatusObject struct {
	Address      string          `json:"address"`
	Hold         int64           `json:"hold_seconds"`
	Used         int64           `json:"used_bytes"`
	Room         int64           `json:"room_bytes"`
	Snapshots    []heldObject    `json:"snapshots"`
	Unsent       []briefSnapshot `json:"unsent"`
	OldestUnsent time.Time       `json:"oldest_unsent,omitzero"`
	Lost         []briefSnapshot `json:"lost"`
}

type heldObject struct {
	briefSnapshot
	Received time.Time `json:"received"`
	Until    time.Time `json:"until"`
	Partial  bool      `json:"partial"`
}

// VaultStatus writes how things stand between a store and its vault.
func VaultStatus(w io.Writer, s *vault.Status) error {
	newHeld := func(h vault.Held) heldObject {
		return heldObject{newBriefSnapshot(h.Snapshot), h.Receipt.Time.UTC(), h.Until.UTC(), vault.IsPartial(&h.Snapshot)}
	}
	return write(w, vaultStatusObject{
		Address: s.Address.String(), Hold: int64(s.Hold.Seconds()), Used: s.Used, Room: s.Room, Snapshots: listOf(s.Held, newHeld),
		Unsent: listOf(s.Unsent, newBriefSnapshot), OldestUnsent: s.OldestUnsent().UTC(), Lost: listOf(s.Lost, newBriefSnapshot),
	})
}

type vaultFailureObject struct {
	briefSnapshot
	Error errorDetail `json:"error"`
}

func newVaultFailures(failed []vault.Failure, page text.Page) []vaultFailureObject {
	return listOf(failed, func(f vault.Failure) vaultFailureObject {
		words := page.Explain(f.Err)
		return vaultFailureObject{newBriefSnapshot(f.Snapshot), errorDetail{Reason: words.Code, Message: words.Message}}
	})
}

type pushedObject struct {
	Address string               `json:"address"`
	Sent    []briefSnapshot      `json:"sent"`
	Renewed int                  `json:"renewed"`
	Bytes   int64                `json:"bytes"`
	LeftOut int                  `json:"left_out"`
	Failed  []vaultFailureObject `json:"failed"`
}

// VaultPushed writes what a push has done.
func VaultPushed(w io.Writer, p *vault.Pushed, page text.Page) error {
	return write(w, pushedObject{
		Address: p.Address.String(), Sent: listOf(p.Sent, newBriefSnapshot), Renewed: p.Renewed, Bytes: p.Bytes,
		LeftOut: p.LeftOut, Failed: newVaultFailures(p.Failed, page),
	})
}

type pulledObject struct {
	Address  string               `json:"address"`
	Added    []briefSnapshot      `json:"added"`
	Replaced []briefSnapshot      `json:"replaced"`
	Bytes    int64                `json:"bytes"`
	Failed   []vaultFailureObject `json:"failed"`
}

// VaultPulled writes what a pull has done.
func VaultPulled(w io.Writer, p *vault.Pulled, page text.Page) error {
	return write(w, pulledObject{
		Address: p.Address.String(), Added: listOf(p.Added, newBriefSnapshot), Replaced: listOf(p.Replaced, newBriefSnapshot),
		Bytes: p.Bytes, Failed: newVaultFailures(p.Failed, page),
	})
}

type servingObject struct {
	pathFields
	Address string `json:"address"`
	UID     uint32 `json:"uid"`
	Hold    int64  `json:"hold_seconds"`
}

// VaultServing writes that a server is listening.
func VaultServing(w io.Writer, opts vault.Options, socket string, uid uint32) error {
	return write(w, servingObject{newPath(opts.Dir), "unix:" + socket, uid, int64(opts.Hold.Seconds())})
}

type vaultDropObject struct {
	DryRun  bool            `json:"dry_run"`
	Dropped []briefSnapshot `json:"dropped"`
	Freed   int64           `json:"freed_bytes"`
}

// VaultDropped writes what vault drop did or, in a dry run, would do.
func VaultDropped(w io.Writer, dropped []snap.Snapshot, freed int64, dryRun bool) error {
	return write(w, vaultDropObject{dryRun, listOf(dropped, newBriefSnapshot), freed})
}
