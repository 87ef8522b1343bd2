package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

// A row is met if ours is at most target times theirs.
type row struct {
	work   string
	unit   func(float64) string
	ours   float64
	peer   string
	theirs float64
	target float64
}

// noTarget marks a row that is there for context.
const noTarget = 0

func (b *bench) add(work string, unit func(float64) string, ours float64, peer string, theirs, target float64) {
	b.rows = append(b.rows, row{work, unit, ours, peer, theirs, target})
}

// addLimit adds a row whose target is a fixed figure.
func (b *bench) addLimit(work string, unit func(float64) string, ours, limit float64) {
	b.add(work, unit, ours, "limit", limit, 1)
}

func seconds(s float64) string {
	if s < 1 {
		return fmt.Sprintf("%.1f ms", s*1000)
	}
	return fmt.Sprintf("%.2f s", s)
}

func size(bytes float64) string    { return humanize.SIWithDigits(bytes, 1, "B") }
func percent(share float64) string { return fmt.Sprintf("%.2f%%", share*100) }
func count(n int) string           { return humanize.Comma(int64(n)) }

func (b *bench) print() {
	fmt.Println("| work | snapguard | against | ratio | at most | |\n|---|--:|---|--:|--:|---|")
	for _, r := range b.rows {
		ratio, verdict := r.ours/r.theirs, fmt.Sprintf("%g | met", r.target)
		if r.target == noTarget {
			verdict = "|"
		} else if ratio > r.target {
			verdict = fmt.Sprintf("%g | **missed**", r.target)
		}
		fmt.Printf("| %s | %s | %s, %s | %.2f | %s |\n", r.work, r.unit(r.ours), r.peer, r.unit(r.theirs), ratio, verdict)
	}
	b.printComparisons()
	fmt.Printf("\nMedians of %d runs (%d for quick work). %s.\n", b.runs, b.quickRuns(), b.machine())
	if b.shrink > 1 {
		fmt.Printf("Inputs were 1/%d of their size, so the targets do not apply.\n", b.shrink)
	}
}

func (b *bench) machine() string {
	cpu := runtime.GOARCH
	if m := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(must(os.ReadFile("/proc/cpuinfo"))); m != nil {
		cpu = string(m[1])
	}
	var info unix.Sysinfo_t
	check(unix.Sysinfo(&info))
	facts := []string{fmt.Sprintf("%d cores of %s", runtime.NumCPU(), cpu), humanize.IBytes(info.Totalram * uint64(info.Unit))}
	for _, argv := range [][]string{
		{"uname", "-sr"}, {"findmnt", "-no", "FSTYPE", "-T", b.work}, {"restic", "version"}, {"git", "version"}, {"snapper", "--version"},
		{"borg", "--version"}, {"rsync", "--version"}, {"jj", "--version"},
	} {
		if out, err := exec.Command(argv[0], argv[1:]...).Output(); err == nil {
			facts = append(facts, strings.Join(strings.Fields(regexp.MustCompile(`^[^\n\d]*[\d.]*`).FindString(string(out))), " "))
		}
	}
	return strings.Join(facts, ", ")
}
