package doctor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/search"
	"github.com/snapguard/snapguard/internal/storage/counters"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

// Status is what is protected, what is not, and at what cost.
type Status struct {
	// Roots are the current workspace, home and the configured roots, with or
	// without a snapshot, and then all others that have one, the latest first.
	Roots []RootStatus
	// Live are the sessions that are running.
	Live   []snap.Session
	Daemon repo.DaemonHealth
	// Findings are those of doctor's that take no trial.
	Findings []Finding
	// Store is nil if there is none yet.
	Store *StoreStatus
	// Vault is nil if the user has none.
	Vault *VaultStatus
}

// RootStatus is the protection of one root.
type RootStatus struct {
	env.Target
	// Current marks the current workspace, home and the configured roots.
	Current bool
	// Scheduled says that the running daemon has it on its schedule.
	Scheduled bool
	// Gone says that the directory no longer exists.
	Gone bool
	// Last is the newest snapshot of it, and Root its capture there. Both are
	// nil if there is none; Around is then the newest in which another root
	// holds it, if any does.
	Last, Around *snap.Snapshot
	Root         *snap.Root
	// Checked is when it was last captured, or found unchanged.
	Checked time.Time
	// Gaps are those of Last, the largest first. Problem is why Last cannot be read.
	Gaps    []snap.Gap
	Problem error
	// Deletion is a recent mass deletion that has not been made good, or nil.
	Deletion *snap.MassDeletion
	// Restored says that a restore has followed Deletion.
	Restored bool
	// Newest and History are the stored bytes of Last and of all its other
	// snapshots. Bytes that several share count once, for the innermost newest.
	Newest, History int64
	// Largest are the paths in it whose versions take the most room.
	Largest []search.Share
}

// StoreStatus is the state of the store.
type StoreStatus struct {
	repo.Space
	// Fixed is what the catalog, the reserve and the copy of snapguard take, besides Used.
	Fixed int64
	// Shares says that it also has clones or native snapshots, whose size is not known.
	Shares            bool
	Sealed            bool
	Snapshots, Pinned int
	// Expired is how many snapshots retention no longer keeps.
	Expired int
	// Verified is zero if the store never was.
	Verified     time.Time
	VerifyFailed bool
}

// deletionNews is how long a mass deletion may have been an accident that has
// not been noticed.
const deletionNews = 7 * 24 * time.Hour

// ReadStatus changes nothing.
func ReadStatus(ctx context.Context, h *history.History, at history.Location) (*Status, error) {
	e := h.Env
	counts, _ := e.Repo.Counters().Read() // Without them, the records' own times serve.
	roots, err := readRoots(ctx, h, at)
	if err != nil {
		return nil, err
	}
	status := &Status{Roots: roots, Findings: protectionFaults(h, roots), Daemon: e.Repo.DaemonHealth(e.Now())}
	for i := range roots {
		roots[i].Scheduled = status.Daemon.Schedules(roots[i].Path)
	}
	if status.Vault = readVault(ctx, e); status.Vault != nil {
		status.Findings = append(status.Findings, status.Vault.judge(h))
	}
	if e.Repo.IsNew() {
		return status, nil
	}
	for _, session := range h.Sessions() {
		if h.IsLive(session.ID) {
			status.Live = append(status.Live, session.Session)
		}
	}
	status.Store, err = storeStatus(ctx, h, &counts)
	if err != nil {
		return nil, err
	}
	status.Findings = append(status.Findings, checkSeal(e), checkSpace(status.Store.Space), checkDaemon(e))
	if err := findLargest(ctx, h, status.Roots); err != nil {
		return nil, err
	}
	return status, weighRoots(ctx, h.Reader, status.Roots)
}

func storeStatus(ctx context.Context, h *history.History, counts *counters.Counts) (*StoreStatus, error) {
	e := h.Env
	expired, err := upkeep.CountExpired(ctx, e, h.Reader)
	if err != nil {
		e.Warn(err)
	}
	sharesBlocks := func(part snap.Part) bool { return part.Backend != snap.Copy }
	store := &StoreStatus{
		Fixed:        e.Repo.FixedSize(),
		Shares:       slices.ContainsFunc(repo.PartsOf(h.Snapshots), sharesBlocks),
		Sealed:       e.Repo.Sealed(),
		Snapshots:    len(h.Snapshots),
		Expired:      expired,
		Verified:     counts.LastVerify,
		VerifyFailed: counts.VerifyFailed,
	}
	for i := range h.Snapshots {
		if h.Snapshots[i].Pinned {
			store.Pinned++
		}
	}
	store.Space, err = upkeep.Space(e)
	return store, err
}

// listRoots returns the roots in the order of Status.Roots, each with its last snapshot.
func listRoots(h *history.History, at history.Location) []RootStatus {
	var roots []RootStatus
	positions := map[string]int{}
	add := func(target env.Target, current bool) *RootStatus {
		if _, seen := positions[target.Path]; !seen {
			positions[target.Path] = len(roots)
			roots = append(roots, RootStatus{Target: target, Current: current})
		}
		return &roots[positions[target.Path]]
	}
	if at.Workspace != h.Env.Home && capture.CheckTarget(h.Env, at.Workspace) == nil {
		add(env.Target{Path: at.Workspace, Role: snap.Workspace}, true)
	}
	for _, target := range capture.Surroundings(h.Env) {
		add(target, true)
	}
	for i := range slices.Backward(h.Snapshots) {
		s := &h.Snapshots[i]
		if history.IsSafety(s) {
			continue
		}
		for j := range s.Roots {
			captured := &s.Roots[j]
			if captured.Role == snap.Named {
				continue
			}
			root := add(env.Target{Path: captured.Path, Role: captured.Role}, false)
			if root.Last == nil {
				root.Last, root.Root, root.Role = s, captured, captured.Role
			}
		}
	}
	return roots
}

func (r *RootStatus) noteDeletion(h *history.History, deletions []snap.MassDeletion) {
	for i, deletion := range deletions {
		if deletion.Root == r.Path && h.Env.Now().Sub(h.Snapshot(deletion.After).Time) <= deletionNews {
			r.Deletion, r.Restored = &deletions[i], h.RestoredSince(deletion)
		}
	}
}

func (r *RootStatus) inspect(h *history.History, lastSuccess time.Time) {
	r.Gone = !paths.MayExist(r.Path)
	if r.Last == nil {
		r.Around = around(h, r.Path)
		return
	}
	r.Checked = r.Last.Time
	if lastSuccess.After(r.Checked) {
		r.Checked = lastSuccess
	}
	r.Problem = r.readLast(h.Reader)
}

// around returns the newest snapshot of a root around path, if it holds path.
func around(h *history.History, path string) *snap.Snapshot {
	s := h.LastWhole(func(s *snap.Snapshot) bool { return s.Root(path) != nil })
	if s == nil {
		return nil
	}
	entry, err := h.Reader.Entry(s, path)
	if err != nil || !entry.IsDir() {
		return nil
	}
	return s
}

// readLast reads what a root's newest snapshot leaves out.
func (r *RootStatus) readLast(reader *repo.Reader) error {
	if err := reader.CheckTop(r.Root.Parts); err != nil {
		return err
	}
	gaps, err := reader.Gaps(&snap.Snapshot{Roots: []snap.Root{*r.Root}})
	if err != nil {
		return err
	}
	slices.SortStableFunc(gaps, func(a, b snap.Gap) int { return cmp.Compare(b.Size, a.Size) })
	r.Gaps = gaps
	return nil
}
