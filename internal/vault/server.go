package vault

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/storage/store"
	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/snap"
)

// Options are what a vault's owner decides.
type Options struct {
	// Dir is absolute.
	Dir string
	// Hold is how long each snapshot that is accepted from now on is kept.
	Hold   time.Duration
	Limits repo.Limits
	Now    func() time.Time
	// Log is told of each refusal, and of failures that no client hears of.
	Log func(error)
}

// DefaultHold is the hold unless the owner gives another.
const DefaultHold = 14 * 24 * time.Hour

// A Server keeps one vault. Several, in any processes, may keep the same.
type Server struct {
	Options
	repo *repo.Repo
	// patience is frameTime.
	patience time.Duration
	// alone is held for whatever takes much memory.
	alone sync.Mutex
	// adding counts the connections that have a reader. alone guards it.
	adding int
	// repacks says that this server outlives its clients, and so has time to repack.
	repacks bool
	// repacking keeps that to one pack in memory. Unlike alone, it keeps no new client waiting.
	repacking sync.Mutex
}

// markNote tells a vault from an ordinary store, whose snapshots are not a server's to drop.
const markNote repo.Note[bool] = "vault"

// A NotAVaultError means that a directory holds no vault.
type NotAVaultError struct {
	Dir string
	// IsStore is set if it holds an ordinary store.
	IsStore bool
}

func (e *NotAVaultError) Error() string { return "there is no vault in " + e.Dir }

// Open returns the server of a vault that exists.
func Open(opts Options) (*Server, error) {
	// Owners and setuid bits in it are a user's word, and root's files would lock its server out.
	if err := CheckOwner(opts.Dir); os.Geteuid() == 0 && paths.MayExist(store.At(opts.Dir).Dir) && err != nil {
		return nil, err
	}
	r, err := repo.Open(repo.Options{Path: opts.Dir, Backend: snap.Copy, MinFree: opts.Limits.MinFree})
	if err != nil {
		return nil, err
	}
	s := &Server{Options: opts, repo: r, patience: frameTime}
	records, err := r.Snapshots()
	if err != nil {
		return nil, err
	}
	isOrdinary := slices.ContainsFunc(records, func(held snap.Snapshot) bool { return held.Receipt.Number == 0 })
	if len(records) == 0 && r.IsNew() || !markNote.Read(r) && (isOrdinary || r.Sealed()) {
		return s, &NotAVaultError{Dir: opts.Dir, IsStore: !r.IsNew()}
	}
	return s, nil
}

// Create is Open, but makes the vault if need be.
func Create(ctx context.Context, opts Options) (*Server, error) {
	s, err := Open(opts)
	if missing, ok := errors.AsType[*NotAVaultError](err); err != nil && (!ok || missing.IsStore) {
		return nil, err
	}
	if markNote.Read(s.repo) {
		return s, nil
	}
	if err := s.repo.Create(ctx); err != nil {
		return nil, &UnusableError{Dir: opts.Dir, Err: err}
	}
	s.repo.Reserve(0)
	return s, markNote.Write(s.repo, true)
}

// An UnusableError means that no vault can be kept in a directory.
type UnusableError struct {
	Dir string
	Err error
}

func (e *UnusableError) Error() string {
	return "no vault can be kept in " + e.Dir + ": " + e.Err.Error()
}

// maxClients is how many connections are served at once, by all servers together.
const maxClients = 8

// takePlace waits briefly for one of the places that there are for connections.
func (s *Server) takePlace() (*flock.Lock, error) {
	for range 100 {
		for place := range maxClients {
			lock, err := flock.Try(filepath.Join(s.repo.Dir(), fmt.Sprintf("client-%d.lock", place)), flock.Exclusive)
			if !repo.IsBusy(err) {
				return lock, err
			}
		}
		time.Sleep(20 * time.Millisecond)
	}
	return nil, refuse(Busy, "%d clients are connected already", maxClients)
}

// Serve answers one client until it goes, or ctx ends, and closes the connection. It
// returns why it turned the client away, if it did.
func (s *Server) Serve(ctx context.Context, conn net.Conn) error {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	place, err := s.takePlace()
	if err != nil {
		return s.turnAway(conn, err)
	}
	defer place.Release()
	c := &connection{Server: s, link: newLink(conn, s.patience), upgraded: sync.OnceValue(s.repo.Upgrade)}
	err = c.converse(ctx)
	if err != nil {
		err = s.turnAway(conn, err)
	}
	conn.Close()
	_ = c.finish(ctx) // What has come is kept, if it can be, so that the next push resumes.
	return err
}

// turnAway gives a last answer, for which it does not wait long.
func (s *Server) turnAway(conn net.Conn, why error) error {
	s.Log(why)
	_ = newLink(conn, time.Second).send(kindRefused, encodeRefusal(why)) // The client may have gone.
	return why
}

func encodeRefusal(err error) []byte {
	refused, ok := errors.AsType[*RefusedError](err)
	switch {
	case ok:
	case repo.IsFull(err):
		refused = refuse(Full, "its disk is full")
	case repo.IsBusy(err):
		refused = refuse(Busy, "another process is at work on it")
	default:
		refused = refuse(Broken, "%v", err)
	}
	var w wire.Writer
	w.String(string(refused.Reason))
	w.String(refused.Detail[:min(len(refused.Detail), 1024)])
	return w
}
