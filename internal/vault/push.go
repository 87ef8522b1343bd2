package vault

import (
	"context"
	"errors"
	"slices"

	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

// Pushed is what a push has done, whether or not it finished.
type Pushed struct {
	Address config.Address
	// Sent are the snapshots that the vault has accepted, or has more of, as it has them.
	Sent []snap.Snapshot
	// Relabelled are those of them whose label another snapshot in the vault has.
	Relabelled []snap.Snapshot
	// Renewed counts the pins whose hold has begun again.
	Renewed int
	// Bytes is how much data went.
	Bytes int64
	// LeftOut counts the directories and files that are past the vault's limits.
	LeftOut int
	// Failed are the snapshots that could not be sent, although others could.
	Failed []Failure
}

// A Failure is why one snapshot did not go, or did not come.
type Failure struct {
	Snapshot snap.Snapshot
	Err      error
}

// Push sends what the vault lacks. If the user has asked for it, that includes the
// newest snapshot of each root. With an error, the result still says what was sent.
func Push(ctx context.Context, e *env.Env, asked bool) (*Pushed, error) {
	pushed := new(Pushed)
	c, err := connect(ctx, e, purpose{adding: true, asked: asked})
	if err != nil {
		return pushed, err
	}
	defer c.close()
	pushed.Address = c.address
	return pushed, push(c, e, asked, pushed)
}

func push(c *client, e *env.Env, asked bool, pushed *Pushed) error {
	reader, err := e.Repo.ReadOnly(c.ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	vault, err := c.list()
	if err != nil {
		return err
	}
	defer func() { noteContact(e, c.address, reader.Snapshots, vault) }()
	s := newSender(c, e, reader)
	defer func() { pushed.Bytes = s.sent }()
	for _, own := range toRenew(reader.Snapshots, vault) {
		renewed := *vault.find(own.ID)
		renewed.Pinned = true
		if renewed, err = c.commit(&renewed); err != nil {
			return err
		}
		vault.note(renewed)
		pushed.Renewed++
	}
	for _, own := range unsent(reader.Snapshots, vault, e.Now(), asked) {
		err := pushed.send(s, own, vault)
		if isOfOneSnapshot(err) {
			pushed.Failed = append(pushed.Failed, Failure{*own, err})
			s.reset()
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (p *Pushed) send(s *sender, own *snap.Snapshot, vault *listing) error {
	earlier := vault.find(own.ID)
	if earlier != nil && !sameMoment(own, earlier) {
		return refuse(IDTaken, "another snapshot has its id")
	}
	var last *snap.Snapshot
	leftOut := s.exporter.LeftOut
	err := s.send(own, earlier, func(held snap.Snapshot) { last = &held })
	if last != nil {
		vault.note(*last)
		p.Sent, p.LeftOut = append(p.Sent, *last), p.LeftOut+s.exporter.LeftOut-leftOut
		if earlier == nil && last.Label != own.Label {
			p.Relabelled = append(p.Relabelled, *last)
		}
	}
	return err
}

// isOfOneSnapshot reports whether other snapshots may still be sent after a failure.
func isOfOneSnapshot(err error) bool {
	why := ReasonOf(err)
	return why == BadSnapshot || why == IDTaken || why == LabelTaken || errors.Is(err, snap.ErrDamaged)
}

// A contact is what the store remembers of its last talk with the vault.
type contact struct {
	Address string
	// Shared are the snapshots that both had.
	Shared []snap.ID
}

const contactNote repo.Note[contact] = "vault-contact"

func noteContact(e *env.Env, address config.Address, own []snap.Snapshot, vault *listing) {
	now := contact{Address: address.String()}
	for i := range own {
		if vault.find(own[i].ID) != nil {
			now.Shared = append(now.Shared, own[i].ID)
		}
	}
	if len(lost(own, vault.records, e.Config.Keep, e.Now())) > 0 {
		now = contact{}
	}
	if last := contactNote.Read(e.Repo); last.Address != now.Address || !slices.Equal(last.Shared, now.Shared) {
		_ = contactNote.Write(e.Repo, now) // Without it, the vault is only asked more often.
	}
}
