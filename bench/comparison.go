package main

import (
	"cmp"
	"fmt"
	"html"
	"slices"
	"strings"
)

// A comparison is one piece of work, done by snapguard and by each peer that can do it.
type comparison struct {
	work string
	unit func(float64) string
	ours float64
	// peers has the best first.
	peers []figure
}

type figure struct {
	program string
	value   float64
}

// A contender is a peer, and how it does the work in hand.
type contender struct {
	name string
	run  func() cost
}

// race measures snapguard and its peers in turn. The costs are snapguard's and then the peers', in their order.
func (b *bench) race(work string, runs int, ours func() cost, peers ...contender) []cost {
	all := []func() cost{ours}
	for _, peer := range peers {
		all = append(all, peer.run)
	}
	costs := medians(runs, all...)
	var times []figure
	for i, peer := range peers {
		times = append(times, figure{peer.name, costs[i+1].seconds})
	}
	b.compare(work, seconds, costs[0].seconds, times)
	return costs
}

// compare notes the peers' figures for some work. If the work is known already, they join the others.
func (b *bench) compare(work string, unit func(float64) string, ours float64, peers []figure) {
	at := slices.IndexFunc(b.comparisons, func(c comparison) bool { return c.work == work })
	if at < 0 {
		at, b.comparisons = len(b.comparisons), append(b.comparisons, comparison{work: work, unit: unit, ours: ours})
	}
	c := &b.comparisons[at]
	c.peers = append(c.peers, peers...)
	slices.SortFunc(c.peers, func(x, y figure) int { return cmp.Compare(x.value, y.value) })
}

func (b *bench) printComparisons() {
	if len(b.comparisons) == 0 {
		return
	}
	fmt.Println("\n| work | snapguard | best peer | ratio | other peers |\n|---|--:|---|--:|---|")
	for _, c := range b.comparisons {
		var peers []string
		for _, peer := range c.peers {
			peers = append(peers, peer.program+", "+c.unit(peer.value))
		}
		fmt.Printf("| %s | %s | %s | %.2f | %s |\n", c.work, c.unit(c.ours), peers[0], c.ours/c.peers[0].value, strings.Join(peers[1:], "; "))
	}
}

// chart draws the comparisons as SVG, in two columns of panels. Each panel has its own scale, from zero.
func chart(comparisons []comparison) string {
	const panelWidth, barsFrom, longestBar, rowHeight, margin = 400, 84, 230, 20, 16
	var body strings.Builder
	top := margin
	for pair := range slices.Chunk(comparisons, 2) {
		mostBars := 0
		for column, c := range pair {
			bars := append([]figure{{"snapguard", c.ours}}, c.peers...)
			slices.SortStableFunc(bars, func(x, y figure) int { return cmp.Compare(x.value, y.value) })
			mostBars = max(mostBars, len(bars))
			left := margin + column*panelWidth
			fmt.Fprintf(&body, "<text x=\"%d\" y=\"%d\" font-weight=\"bold\">%s</text>\n", left, top+14, html.EscapeString(c.work))
			for i, bar := range bars {
				y, colour := top+(i+1)*rowHeight+4, "#b6bec8"
				if bar.program == "snapguard" {
					colour = "#0969da"
				}
				width := max(1, int(longestBar*bar.value/bars[len(bars)-1].value))
				fmt.Fprintf(&body, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text>", left+barsFrom-6, y+12, bar.program)
				fmt.Fprintf(&body, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"15\" fill=\"%s\"/>", left+barsFrom, y, width, colour)
				fmt.Fprintf(&body, "<text x=\"%d\" y=\"%d\">%s</text>\n", left+barsFrom+width+6, y+12, c.unit(bar.value))
			}
		}
		top += (mostBars+1)*rowHeight + margin
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" fill="#1f2328">
<title>snapguard beside its peers on the Linux tree. A shorter bar is better.</title>
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, 2*panelWidth+margin, top, &body)
}
