package main

// These histories would take too long to make by the real commands. So those make a short
// one, whose records are then repeated.

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/snap"
)

// sources fills a tree with files that editInSteps can work on.
func sources(tree string) {
	for i := range 400 {
		write(filepath.Join(tree, fmt.Sprintf("d%d/f%d.c", i%10, i)), strings.NewReader(strings.Repeat(fmt.Sprintln("int line =", i), 100)), 0o644)
	}
	write(filepath.Join(tree, busy), strings.NewReader("0\n"), 0o644)
}

// rewrite replaces the store's records, and gives them new ids and times, which end now.
func (s *sandbox) rewrite(change func([]snap.Snapshot) []snap.Snapshot) {
	must(catalog.In(s.path("store/sealed/store")).Update(context.Background(), func(c *catalog.Contents) (bool, error) {
		c.Snapshots = change(c.Snapshots)
		var session snap.Session
		for i := range c.Snapshots {
			r := &c.Snapshots[i]
			r.ID, r.Time = nthID(2*i), time.Now().Add(time.Duration(i-len(c.Snapshots))*time.Minute)
			r.Began = r.Time.Add(-time.Second)
			if r.Trigger == snap.SessionStart {
				session = r.Session
				session.ID, session.Began = nthID(2*i+1), r.Began
			}
			if r.Session.ID != "" {
				r.Session = session
			}
		}
		return true, nil
	}))
}

func nthID(n int) snap.ID {
	const letters = "bcdfghjklmnpqrstvwxz"
	var id [6]byte
	for i := range id {
		id[i], n = letters[n%len(letters)], n/len(letters)
	}
	return snap.ID(id[:])
}

// mixedHistory returns a sandbox with about n snapshots. Two projects take turns, and each
// turn is a session of five steps, a snapshot by hand and three timed ones. So even 100
// fill the page of list, whose cost goes by the steps that it shows.
func (b *bench) mixedHistory(n int) *sandbox {
	name := fmt.Sprint("mixed-", n)
	s := b.fresh(name, b.scratch(name, "project0"))
	for project := range 2 {
		s.tree = s.path(fmt.Sprint("project", project))
		sources(s.tree)
		s.editInSteps(5)
		s.snapshot()
	}
	s.rewrite(func(recorded []snap.Snapshot) (all []snap.Snapshot) {
		for {
			for _, r := range recorded {
				all = append(all, r)
				if r.Trigger != snap.Manual {
					continue
				}
				r.Trigger = snap.Schedule
				if all = append(all, slices.Repeat([]snap.Snapshot{r}, 3)...); len(all) >= n {
					return all
				}
			}
		}
	})
	return s
}

// sessionOf returns a sandbox with one session of n steps, which makes a hundred edits, takes
// them out one by one, and so on. So a longer one changes no more in all.
func (b *bench) sessionOf(n int) *sandbox {
	name := fmt.Sprint("steps-", n)
	s := b.fresh(name, b.scratch(name, "tree"))
	sources(s.tree)
	s.editInSteps(100)
	s.rewrite(func(recorded []snap.Snapshot) (all []snap.Snapshot) {
		// The state before each call, and at the end.
		end := recorded[len(recorded)-1]
		states := append(slices.DeleteFunc(recorded, func(r snap.Snapshot) bool { return r.Step.Tool == "" }), end)
		turn := len(states) - 1
		for i := range n + 1 {
			r := states[min(i%(2*turn), 2*turn-i%(2*turn))]
			r.Trigger, r.Step = snap.Checkpoint, states[i%turn].Step
			r.Step.Number = i
			all = append(all, r)
		}
		all[0].Trigger, all[n].Trigger, all[n].Step = snap.SessionStart, snap.SessionEnd, snap.Step{Number: n, Hooked: true}
		return all
	})
	return s
}
