package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

func newVerify(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "verify",
		Short:   "Check that every snapshot can be restored",
		GroupID: groupUpkeep,
		Long: `Read and check all the data in the store, and rebuild its indexes. Damaged data
is taken out of use, so the next snapshot captures those files afresh; where
they have not changed, that makes older snapshots whole again too. If records of
snapshots are lost, what their data still allows is salvaged, as pinned snapshots.

Exit status: 0 every snapshot is whole, 1 some are not or verify failed, 2
wrong usage.`,
		Example: `  snapguard verify
  snapguard verify --json`,
		Args: cobra.NoArgs,
		RunE: a.run(func(ctx context.Context, _ []string) error { return a.verify(ctx) }),
	}
}

func (a *app) verify(ctx context.Context) error {
	g, err := a.open(strict)
	if err != nil {
		return err
	}
	stop := a.bar("Verifying")
	v, err := g.Verify(ctx, 0, 1)
	if stop(); err != nil {
		return err
	}
	if a.json {
		err = printVerdictJSON(v)
	} else {
		printVerdict(g, v)
	}
	if err == nil && !v.Sound() {
		return exitFailed
	}
	return err
}

var mendWords = map[guard.Mend]string{
	guard.MendedFormat:  "The format file was damaged, and has been written again.",
	guard.MendedCatalog: "A copy of the catalog was damaged or behind, and has been rebuilt.",
	guard.MendedPacks:   "Some packs were damaged; what was sound in them has been saved.",
	guard.MendedSeal:    "The seal was off, and has been put back.",
}

func printVerdict(g *guard.Guard, v *guard.Verdict) {
	const listed, pathsListed = 5, 2
	checked := term.Count(int64(v.Snapshots), "snapshot")
	switch {
	case len(v.Damaged) > 0:
		fmt.Printf("DAMAGED: %s of %s cannot restore everything.\n", term.Number(int64(len(v.Damaged))), checked)
	case v.Snapshots == 0:
		fmt.Printf("There are no snapshots in %s.\n", term.Path(g.Store, g.Home))
	default:
		fmt.Printf("Checked %s and read %s: no data is missing or damaged.\n", checked, term.Size(v.Bytes))
	}
	if older := len(v.Damaged) - listed; older > 0 {
		fmt.Printf("  … %s (--json lists them all)\n", term.Count(int64(older), "older one"))
	}
	for _, d := range v.Damaged[max(len(v.Damaged)-listed, 0):] {
		fmt.Println("  " + describe(g, &d.Snapshot))
		for i, path := range d.Paths[:min(len(d.Paths), pathsListed)] {
			if path = term.Path(path, g.Home); i == pathsListed-1 && len(d.Paths) > pathsListed {
				path += ", and others"
			}
			fmt.Println("    " + path)
		}
	}
	printLoss(g, v)
	for _, mend := range v.Mended {
		fmt.Println(mendWords[mend])
	}
	if v.Clones > 0 {
		fmt.Printf("Not checked: the bytes of %s, which have no checksum; only their sizes.\n", term.Count(int64(v.Clones), "cloned file"))
	}
	if v.Native > 0 {
		fmt.Printf("Not checked: the bytes in %s; btrfs scrub or zpool scrub does that.\n", term.Count(int64(v.Native), "native snapshot"))
	}
	if len(v.Damaged) > 0 {
		newest := &v.Damaged[len(v.Damaged)-1]
		fmt.Printf("Capture those files afresh with: snapguard snapshot %s%s\nThen drop what is still damaged, as with: snapguard delete %s%[2]s\n",
			term.ShellPath(newest.Snapshot.Root(newest.Paths[0]).Path, g.Home), g.Flags, newest.Snapshot.ID)
	}
}

// printLoss tells of lost records, and of what was salvaged in their place.
func printLoss(g *guard.Guard, v *guard.Verdict) {
	if v.CatalogLost {
		fmt.Println("LOST: both copies of the catalog, and with them every session, label and pin.")
	} else if v.LostRecords > 0 {
		fmt.Printf("LOST: %s, damaged in both copies of the catalog.\n", term.Count(int64(v.LostRecords), "snapshot record"))
	}
	if len(v.Salvaged) > 0 {
		fmt.Println("Salvaged, and pinned until you unpin or delete them:")
	}
	for _, s := range v.Salvaged {
		path := s.Roots[0].Path
		if snap.Within(path, guard.SalvageDir) {
			fmt.Printf("  %s  %s of directories whose paths are lost\n    Write them out with: snapguard restore %[1]s --all --to DIR%[3]s\n",
				s.ID, term.Count(int64(len(s.Roots)), "earlier state"), g.Flags)
		} else {
			fmt.Printf("  %s  %s as last captured, %s\n", s.ID, term.Path(path, g.Home), term.Moment(s.Time, g.Now()))
		}
	}
	if v.NativeLost {
		fmt.Println("btrfs and ZFS snapshots cannot be salvaged. Copy what you need out of them now:\nafter the next verify, prune destroys them.")
	}
}

func printVerdictJSON(v *guard.Verdict) error {
	type damage struct {
		snapshotBrief
		Paths []report.Path `json:"paths"`
		More  bool          `json:"more_paths,omitempty"`
	}
	damaged := make([]damage, len(v.Damaged))
	for i, d := range v.Damaged {
		damaged[i] = damage{snapshotBrief: briefOf(&d.Snapshot), More: d.More}
		for _, path := range d.Paths {
			damaged[i].Paths = append(damaged[i].Paths, report.NewPath(path))
		}
	}
	salvaged := make([]report.Snapshot, len(v.Salvaged))
	for i := range v.Salvaged {
		salvaged[i] = report.NewSnapshot(&v.Salvaged[i], nil)
	}
	return printJSON(struct {
		Sound       bool              `json:"sound"`
		Snapshots   int               `json:"snapshots"`
		Bytes       int64             `json:"bytes"`
		Clones      int               `json:"unchecked_clones"`
		Native      int               `json:"unchecked_native"`
		Mended      []guard.Mend      `json:"mended"`
		LostRecords int               `json:"lost_records"`
		Damaged     []damage          `json:"damaged"`
		Salvaged    []report.Snapshot `json:"salvaged"`
	}{v.Sound(), v.Snapshots, v.Bytes, v.Clones, v.Native, append([]guard.Mend{}, v.Mended...), v.LostRecords, damaged, salvaged})
}
