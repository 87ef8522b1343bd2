package setup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/snapguard/snapguard/internal/daemon/service"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/upkeep"
)

func (p *Plan) serviceKey() key {
	return key{Service, service.ForUser(p.ConfigHome).Name(), p.ConfigHome}
}

// planService leaves alone a daemon or a unit that is the user's own, since it may have
// flags that setup does not know of.
func (p *Plan) planService(ctx context.Context) *Part {
	k, unit := p.serviceKey(), service.ForUser(p.ConfigHome)
	part := &Part{Kind: Service, Name: unit.Name(), State: Planned}
	pid, running := p.Env.Repo.Daemon()
	text, _ := os.ReadFile(unit.Path()) // Check tells of one that cannot be read.
	written := p.ledger.written(k, unit.Path())
	err := unit.Check(ctx)
	_, noSystemd := errors.AsType[*service.UnreachableError](err)
	active := !noSystemd && unit.Active(ctx)
	switch {
	case running && (!active || written == ""), !noSystemd && text != nil && string(text) != written:
		part.State = Kept
	case noSystemd:
		part.State, part.Err = Skipped, err
	case err != nil:
		part.fail(err)
	case active && string(text) == unit.Text(p.Daemon) && isThisProgram(p.Daemon.Binary) && (!running || !isOutdated(pid)):
		part.State = Unchanged
	default:
		part.Paths = []string{unit.Path()}
	}
	part.apply = func(ctx context.Context) error {
		if err := p.renewCopy(); err != nil {
			return err
		}
		if err := upkeep.KeepCopies(p.Env); err != nil {
			return err
		}
		p.ledger.claim(k).Written[unit.Path()] = unit.Text(p.Daemon)
		link := filepath.Join(filepath.Dir(unit.Path()), "default.target.wants", unit.Name()) // systemd makes it.
		if err := p.ledger.save(link); err != nil {
			return err
		}
		return unit.Install(ctx, p.Daemon)
	}
	return part
}

// isOutdated reports whether a process is known to run another version of this program.
func isOutdated(pid int) bool {
	program := fmt.Sprintf("/proc/%d/exe", pid)
	_, err := os.Stat(program)
	return err == nil && !isThisProgram(program)
}

func (p *Plan) planUnservice(ctx context.Context, k key) *Part {
	unit := service.ForUser(k.Dir)
	part := &Part{Kind: Service, Name: unit.Name(), State: Planned, Paths: []string{unit.Path()}}
	isSetups := p.ledger.find(k) != nil
	switch {
	case !paths.MayExist(unit.Path()) && (!isSetups || !unit.Active(ctx)):
		part.State = Unchanged
	case !isSetups:
		part.State, part.Stays = Kept, true
	default:
		if err := unit.Check(ctx); err != nil {
			part.fail(err)
		}
	}
	part.apply = func(ctx context.Context) error {
		_, err := unit.Uninstall(ctx)
		return err
	}
	return part
}

func (p *Plan) serviceUsesStore(unitFile string) bool {
	text, _ := os.ReadFile(unitFile) // systemd starts nothing from a unit that cannot be read.
	return service.NamesStore(string(text), p.Env.Repo.Path())
}
