package manual

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// A user types commands at a terminal of 80 columns, and answers y to every question.
type user struct {
	w *world.World
	// Ids are random, so a page has stand-ins, which are given out in the order of first sight.
	standIns, realIDs map[string]string
	letters           *rand.Rand
}

// patient keeps a slow or a full machine, and a vault on it, from showing in the output.
const patient = `home.wait = "1h"
schedule.workspace = "@every 24h"
schedule.home = "@every 24h"
store.min_free = 0
vault.address = "off"
`

func newUser(t *testing.T, scene string) *user {
	prepare, ok := scenes[scene]
	if !ok {
		t.Fatalf("there is no scene %q in scenes_test.go", scene)
	}
	w := world.New(t)
	w.Write(w.Top+"/zone", zoneAtTwo(t))
	// A dumb terminal gets no colour and no progress bar.
	w = w.With("TERM=dumb", "TZ="+w.Top+"/zone", "SNAPGUARD_BACKEND=copy",
		"GIT_AUTHOR_DATE=2026-01-01T12:00:00Z", "GIT_COMMITTER_DATE=2026-01-01T12:00:00Z")
	w.Configure(patient)
	prepare(w)
	return &user{w: w, standIns: map[string]string{}, realIDs: map[string]string{}, letters: rand.New(rand.NewPCG(1, 2))}
}

// zoneAtTwo returns a time zone file in which it is now 14:00, so that no test meets midnight.
func zoneAtTwo(t *testing.T) string {
	const day, two = 24 * 60 * 60, 14 * 60 * 60
	// RFC 8536, version 1: no transitions, and one kind of local time with a name of 4 bytes.
	counts := []int32{0, 0, 0, 0, 1, 4}
	offset := int32(two - time.Now().Unix()%day)
	file, err := binary.Append([]byte("TZif"+strings.Repeat("\x00", 16)), binary.BigEndian, append(counts, offset))
	testenv.Must(t, err)
	return string(file) + "\x00\x00TWO\x00"
}

const idLetters = "bcdfghjklmnpqrstvwxz"

var (
	id = regexp.MustCompile(`\b[` + idLetters + `]{6}\b`)
	// lockNotice is printed if the last session's helper is slow to leave the store.
	lockNotice = regexp.MustCompile(`(?m)^snapguard: waiting, because .*\n`)
)

// run returns what a command puts on the screen, and its status if that is not 0.
func (u *user) run(command string) string {
	if dir, ok := strings.CutPrefix(command, "cd "); ok {
		u.w = u.w.In(dir)
		return ""
	}
	screen, status := u.atTerminal(id.ReplaceAllStringFunc(command, u.realID))
	screen = strings.NewReplacer("\r\n", "\n", u.w.Home, "/home/you").Replace(screen)
	screen = id.ReplaceAllStringFunc(lockNotice.ReplaceAllString(screen, ""), u.standIn)
	if status != 0 {
		screen += fmt.Sprintf("(exit status %d)\n", status)
	}
	return screen
}

func (u *user) standIn(realID string) string {
	if u.standIns[realID] == "" {
		var letters [6]byte
		for i := range letters {
			letters[i] = idLetters[u.letters.Uint64()%uint64(len(idLetters))]
		}
		u.standIns[realID], u.realIDs[string(letters[:])] = string(letters[:]), realID
	}
	return u.standIns[realID]
}

func (u *user) realID(standIn string) string {
	if u.realIDs[standIn] == "" {
		u.w.T.Errorf("a command has the id %s, which the reader has not been shown", standIn)
	}
	return u.realIDs[standIn]
}

func (u *user) atTerminal(command string) (screen string, status int) {
	t := u.w.T
	keyboard, tty, err := pty.Open()
	testenv.Must(t, err)
	defer keyboard.Close()
	testenv.Must(t, pty.Setsize(keyboard, &pty.Winsize{Rows: 40, Cols: 80}))
	cmd := u.w.Shell(command)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr.Setctty = tty, tty, tty, true
	process := u.w.Start(cmd)
	tty.Close()
	var seen []byte
	for buffer := make([]byte, 4096); ; {
		n, err := keyboard.Read(buffer)
		if err != nil { // No process has the terminal open any more.
			return string(seen), process.Wait().Code
		}
		if seen = append(seen, buffer[:n]...); bytes.HasSuffix(seen, []byte("/N] ")) {
			_, err := keyboard.WriteString("y\n")
			testenv.Must(t, err)
		}
	}
}
