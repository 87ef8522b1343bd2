// Command bench measures a snapguard binary beside its peers, in one run, and
// prints a Markdown table of figures and targets. It drives programs from the
// outside, and uses the product's packages only to make long histories.
//
// Inputs are made once and kept in the work directory. Started as root, it runs
// as nobody, and is root only to mount images, to empty the page cache and to run snapper.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A group measures rows that share their set-up.
type group struct {
	name    string
	needs   []string // programs, as keys of packages
	root    bool     // it mounts images, or empties the page cache
	measure func(*bench)
}

var groups = []group{
	{"first", []string{"restic", "kopia", "borg", "rsync"}, false, firstSnapshot},
	{"unchanged", []string{"git", "jj", "restic", "kopia", "borg", "rsync"}, false, unchangedSnapshot},
	{"restore", []string{"restic", "kopia"}, false, restores},
	{"undo", nil, false, undoOfAStep},
	{"vault", []string{"restic"}, false, withVault},
	{"cold", []string{"restic", "kopia", "git", "jj"}, true, coldCache},
	{"large", nil, false, largeFile},
	{"hook", []string{"git"}, false, hookCall},
	{"history", nil, false, longHistory},
	{"search", []string{"restic"}, false, searches},
	{"shapes", nil, false, shapes},
	{"homes", nil, true, homes},
	{"daemon", []string{"git"}, false, withDaemon},
	{"wrap", nil, false, wrapOverhead},
	{"held", nil, false, heldFiles},
	{"btrfs", []string{"btrfs", "mkfs.btrfs", "snapper"}, true, onBtrfs},
	{"xfs", []string{"mkfs.xfs"}, true, onXFS},
}

var packages = map[string]string{
	"restic": "restic 0.18 (conda-forge has it)", "git": "git", "snapper": "snapper", "borg": "borgbackup", "rsync": "rsync",
	"jj": "jujutsu 0.40 (conda-forge has it)", "kopia": "kopia 0.22 (the Go module github.com/kopia/kopia)",
	"btrfs": "btrfs-progs", "mkfs.btrfs": "btrfs-progs", "mkfs.xfs": "xfsprogs",
}

// A bench is one run.
type bench struct {
	binary, released, tarball, work string
	runs, shrink                    int
	rows                            []row
	comparisons                     []comparison
	// kept are the sandboxes that a later group may use again, by name.
	kept map[string]*sandbox
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	var names []string
	for _, g := range groups {
		names = append(names, g.name)
	}
	b := &bench{kept: map[string]*sandbox{}}
	flag.StringVar(&b.binary, "bin", "bin/snapguard", "the `binary` to measure")
	flag.StringVar(&b.released, "released", "", "the last release's `binary`, to compare a hook call with")
	flag.StringVar(&b.tarball, "linux", "/usr/src/linux-source-6.1.tar.xz", "the `archive` of Debian's linux-source-6.1")
	flag.StringVar(&b.work, "work", "/var/tmp/snapguard-bench", "the `directory` for inputs and scratch space (20 GB)")
	flag.IntVar(&b.runs, "runs", 3, "runs for each median; work of under a second gets five times as many")
	flag.IntVar(&b.shrink, "shrink", 1, "divide the size of every input by `N`, to try the rows out")
	rows := flag.String("rows", strings.Join(names, ","), "the `groups` of rows to measure")
	chartFile := flag.String("chart", "", "draw the work that peers did too in this SVG `file`")
	prepare := flag.Bool("prepare", false, "only make the inputs")
	flag.Parse()
	picked := strings.Split(*rows, ",")
	for _, name := range picked {
		if !slices.Contains(names, name) {
			log.Fatalf("no rows are called %q; there are %s", name, strings.Join(names, ", "))
		}
	}
	if flag.NArg() > 0 || b.runs < 1 || b.shrink < 1 || b.shrink > 100 {
		log.Fatal("-runs must be at least 1, -shrink from 1 to 100, and there are no arguments")
	}
	// It is opened before root is given up.
	drawing, err := os.OpenFile(cmp.Or(*chartFile, os.DevNull), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		log.Fatal(err)
	}
	if err := try(b.enter); err != nil {
		log.Fatal(err)
	}
	if *prepare {
		err = try(b.prepare)
	} else {
		err = b.measure(picked)
	}
	_, drawErr := drawing.WriteString(chart(b.comparisons))
	if err = errors.Join(err, drawErr, drawing.Close(), try(func() { remove(b.scratch()) })); err != nil {
		log.Fatal(err)
	}
}

// measure prints what it could measure, and returns why not the rest.
func (b *bench) measure(picked []string) error {
	var failures []error
	for _, g := range groups {
		if !slices.Contains(picked, g.name) {
			continue
		}
		began := time.Now()
		err := try(func() {
			for _, program := range g.needs {
				_, err := exec.LookPath(program)
				require(err == nil, "%s is not on PATH: install %s", program, packages[program])
			}
			require(!g.root || startedAsRoot, "it takes root: use sudo, or leave it out of -rows")
			g.measure(b)
		})
		if err != nil {
			failures = append(failures, fmt.Errorf("%s was not measured: %w", g.name, err))
		}
		log.Printf("%s took %s", g.name, time.Since(began).Round(time.Second))
	}
	b.print()
	return errors.Join(failures...)
}

// enter takes the work directory, and gives up root.
func (b *bench) enter() {
	program, err := os.Open(b.binary)
	require(err == nil, "%v: build snapguard, or name it with -bin", err)
	defer program.Close()
	b.work = must(filepath.Abs(b.work))
	claim(b.work)
	remove(b.scratch())
	check(os.Mkdir(b.scratch(), 0o755))
	// The checkout may be out of an unprivileged user's reach.
	b.binary = b.scratch("snapguard")
	write(b.binary, program, 0o755)
	if b.released != "" {
		released := must(os.Open(b.released))
		defer released.Close()
		b.released = b.scratch("snapguard-released")
		write(b.released, released, 0o755)
	}
}

func (b *bench) scratch(name ...string) string {
	return filepath.Join(b.work, "scratch", filepath.Join(name...))
}

// A failure ends a group. It travels as a panic, so that a measurement reads as
// the list of its steps.
type failure struct{ error }

func try(steps func()) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			err = r.error
		default:
			panic(r)
		}
	}()
	steps()
	return nil
}

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func require(ok bool, format string, args ...any) {
	if !ok {
		check(fmt.Errorf(format, args...))
	}
}
