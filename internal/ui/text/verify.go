package text

import (
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/snap"
)

var mendWords = map[repo.Mend]string{
	repo.MendedFormat:  "The format file was damaged, and has been written again.",
	repo.MendedCatalog: "A copy of the catalog was damaged or behind, and has been rebuilt.",
	repo.MendedPacks:   "Some packs were damaged; what was sound in them has been saved.",
	repo.MendedSeal:    "The seal was off, and has been put back.",
}

// Verdict is the page of the verify command.
func (p Page) Verdict(v *repo.Verdict) string {
	var out lines
	checked := count(v.Snapshots, "snapshot")
	switch {
	case len(v.Damaged) > 0:
		out.addf("DAMAGED: %s of %s cannot restore everything.", number(len(v.Damaged)), checked)
		p.listDamage(&out, v.Damaged)
	case v.Snapshots == 0:
		out.addf("There are no snapshots in %s.", p.path(p.Store))
	default:
		out.addf("Checked %s and read %s: no data is missing or damaged.", checked, textfmt.Size(v.Bytes))
	}
	p.lostRecords(&out, v)
	for _, mend := range v.Mended {
		out.add(mendWords[mend])
	}
	if v.Clones > 0 {
		out.addf("Not checked: the bytes of %s, which have no checksum; only their sizes.", count(v.Clones, "cloned file"))
	}
	if v.Native > 0 {
		out.addf("Not checked: the bytes in %s; btrfs scrub or zpool scrub does that.", count(v.Native, "native snapshot"))
	}
	if len(v.Damaged) > 0 {
		newest := &v.Damaged[len(v.Damaged)-1]
		root := newest.Snapshot.Root(newest.Paths[0])
		out.addf("Capture those files afresh with: %s", p.command("snapshot").Paths(root.Path))
		out.addf("Then drop what is still damaged, as with: %s", p.command("delete").ID(newest.Snapshot.ID))
	}
	return out.String()
}

// listDamage lists the newest damaged snapshots, each with a few of its lost paths.
func (p Page) listDamage(out *lines, damaged []repo.Damage) {
	const snapshotsListed, pathsListed = 5, 2
	older := len(damaged) - snapshotsListed
	if older > 0 {
		out.addf("  … %s (--json lists them all)", count(older, "older one"))
		damaged = damaged[older:]
	}
	for _, d := range damaged {
		out.add("  " + p.describe(&d.Snapshot))
		for i, path := range d.Paths[:min(len(d.Paths), pathsListed)] {
			line := "    " + p.path(path)
			if i == pathsListed-1 && len(d.Paths) > pathsListed {
				line += ", and others"
			}
			out.add(line)
		}
	}
}

// lostRecords tells of lost records, and of what was salvaged in their place.
func (p Page) lostRecords(out *lines, v *repo.Verdict) {
	if v.CatalogLost {
		out.add("LOST: both copies of the catalog, and with them every session, label and pin.")
	} else if v.LostRecords > 0 {
		out.addf("LOST: %s, damaged in both copies of the catalog.", count(v.LostRecords, "snapshot record"))
	}
	if len(v.Salvaged) > 0 {
		out.add("Salvaged, and pinned until you unpin or delete them:")
	}
	for _, s := range v.Salvaged {
		path := history.MainRoot(&s).Path
		if snap.Within(path, repo.SalvageDir) {
			out.addf("  %s  %s of directories whose paths are lost", s.ID, count(len(s.Roots), "earlier state"))
			out.addf("    Write them out with: %s", p.command("restore").ID(s.ID).Words("--all", "--to", "DIR"))
		} else {
			out.addf("  %s  %s as last captured, %s", s.ID, p.path(path), textfmt.Moment(s.Time, p.Now))
		}
	}
	if v.NativeLost {
		out.add("btrfs and ZFS snapshots cannot be salvaged. Copy what you need out of them now:")
		out.add("after the next verify, prune destroys them.")
	}
}
