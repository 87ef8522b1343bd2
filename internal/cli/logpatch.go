package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/search"
	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/snap"
)

// A logPatcher writes the patches of a path's versions, and notes what they lack.
type logPatcher struct {
	history      *history.History
	path         string
	options      report.PatchOptions
	isSecretName func(path string) bool
	// wasSecret says that the file had a secret's name before, once isTraced is set.
	isTraced, wasSecret bool
	left                text.LeftOut
	damage              []error
}

// logPatches prints a log with each version's patch. Its History has been closed.
func (a *app) logPatches(ctx context.Context, h *history.History, scope history.Scope, log *history.Log, withSecrets bool) error {
	page := a.page(h.Env)
	p := &logPatcher{history: h, path: log.Path}
	if !withSecrets {
		p.isSecretName = search.SecretNames(h).Has
		p.options.Hide = func(path string) bool { return p.isSecretName(path) || path == p.path && p.wasSecret }
	}
	p.options.Base = "/"
	for _, base := range []string{h.Env.Home, scope.Workspace} {
		if base != "" && snap.Within(log.Path, base) {
			p.options.Base = base
		}
	}
	out := bufio.NewWriter(a.stdout)
	var err error
	if a.json {
		err = jsonout.LogPatches(out, log, func(v history.Version) (string, error) {
			var patch strings.Builder
			err := p.write(ctx, &patch, v)
			return patch.String(), err
		})
	} else {
		p.options.Style = page.Style
		err = page.LogPatches(out, log, func(v history.Version) error { return p.write(ctx, out, v) })
	}
	if err := errors.Join(err, out.Flush()); err != nil {
		return err
	}
	for _, damage := range p.damage {
		h.Env.Warn(damage)
	}
	for _, message := range page.PatchLeavesOut(p.left) {
		a.say(message)
	}
	if len(p.left.Omitted)+len(p.damage)+len(log.PassedOver) > 0 {
		return exitPartial
	}
	return nil
}

func (p *logPatcher) write(ctx context.Context, w io.Writer, v history.Version) error {
	changes := v.PatchChanges(p.path)
	if len(changes) == 0 {
		return nil
	}
	err := p.writeChanges(ctx, w, v, changes)
	if errors.Is(err, snap.ErrDamaged) {
		p.damage = append(p.damage, p.history.CutShort(err, v.Snapshot))
		_, err = io.WriteString(w, text.PatchIsDamaged)
	}
	return err
}

func (p *logPatcher) writeChanges(ctx context.Context, w io.Writer, v history.Version, changes []snap.Change) error {
	isOneFile := len(changes) == 1 && changes[0].Path == p.path
	if p.options.Hide != nil && isOneFile && (!p.isTraced || changes[0].Type == snap.Added) {
		oldPaths, err := p.history.EarlierNames(ctx, p.path, v)
		if err != nil {
			return err
		}
		p.isTraced, p.wasSecret = true, slices.ContainsFunc(oldPaths, p.isSecretName)
	}
	patcher := report.NewPatcher(v.Before, v.After, p.options)
	defer patcher.Close()
	defer p.left.Add(patcher)
	if isOneFile { // A file that is named is shown even in .git.
		return errors.Join(ctx.Err(), patcher.Write(w, &changes[0]))
	}
	return patcher.WriteAll(ctx, w, changes)
}
