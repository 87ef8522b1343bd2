package text

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

// A Code is the stable name of a kind of failure, as the JSON output gives it.
type Code string

// The codes. Usage is the only one that means wrong usage.
const (
	Usage        Code = "usage"
	BadConfig    Code = "config"
	NotFound     Code = "not-found"
	Ambiguous    Code = "ambiguous"
	NotCovered   Code = "not-covered"
	BadWorkspace Code = "workspace"
	BadStore     Code = "store"
	NewerStore   Code = "newer-store"
	BadBackend   Code = "backend"
	Damaged      Code = "damaged"
	NoSpace      Code = "no-space"
	Busy         Code = "busy"
	Pinned       Code = "pinned"
	InSession    Code = "in-session"
	Declined     Code = "declined"
	Interrupted  Code = "interrupted"
	Failed       Code = "failed"
)

// A Failure is an error that has been put into words, which say what to do about it.
type Failure struct {
	Code    Code
	Message string
}

func (f *Failure) Error() string { return f.Message }

// Fail gives a code to an error whose own words will do.
func Fail(code Code, err error) error { return &Failure{Code: code, Message: err.Error()} }

func failure(code Code, format string, args ...any) *Failure {
	return &Failure{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Explain puts any error or warning into words.
func (p Page) Explain(err error) *Failure {
	f := p.reword(err)
	if f.Code != "" {
		return f
	}
	// No package has given it a type, so the advice goes by its cause.
	switch {
	case errors.Is(err, snap.ErrDamaged):
		return failure(Damaged, "%s\n  See what is affected with: %s", f, p.command("verify"))
	case repo.IsBusy(err):
		return failure(Busy, "%s", f)
	case errors.Is(err, backends.ErrUnsupported):
		return failure(BadBackend, "%s\n  Leave out --backend to get the best one that works; %s says more", f, p.command("doctor"))
	case errors.Is(err, context.Canceled):
		return failure(Interrupted, "interrupted; run the same command again to finish")
	case errors.Is(err, syscall.EMFILE):
		return failure(Failed, "%s\n  Each level of directories takes a descriptor; raise the hard limit, which ulimit -Hn shows", f)
	case repo.IsFull(err):
		return failure(NoSpace, "%s\n  Free some space, or drop old snapshots with: %s", f, p.command("prune"))
	default:
		return failure(Failed, "%s", f)
	}
}

// Cause is Explain for an error that another message quotes. It adds no general advice.
func (p Page) Cause(err error) string { return p.reword(err).Message }

// reword returns an error's text with the words for each typed error in it, however
// that is wrapped or joined. The code is that of the first, or "" if there is none.
func (p Page) reword(err error) *Failure {
	if f := p.wordsFor(err); f != nil {
		return f
	}
	var causes []error
	switch wrapper := err.(type) { //nolint:errorlint // It takes the error apart one level at a time.
	case interface{ Unwrap() error }:
		causes = []error{wrapper.Unwrap()}
	case interface{ Unwrap() []error }:
		causes = wrapper.Unwrap()
	}
	f := &Failure{}
	rest := err.Error()
	for _, cause := range causes {
		if cause == nil {
			continue
		}
		inner := p.reword(cause)
		f.Code = cmp.Or(f.Code, inner.Code)
		if before, after, quoted := strings.Cut(rest, cause.Error()); quoted {
			f.Message += before + inner.Message
			rest = after
		}
	}
	f.Message += rest
	return f
}

// wordsFor returns nil unless the error itself is of a type that has wording.
func (p Page) wordsFor(err error) *Failure {
	if f, worded := err.(*Failure); worded { //nolint:errorlint // reword unwraps.
		return f
	}
	for _, words := range []func(error) *Failure{p.repoFailure, p.historyFailure, p.blameFailure, p.bisectFailure, p.upkeepFailure, p.captureFailure, p.revertFailure, p.moveFailure, p.vaultFailure} {
		if f := words(err); f != nil {
			return f
		}
	}
	return nil
}
