package service

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/snapguard/snapguard/internal/sys/durable"
	"github.com/snapguard/snapguard/internal/textfmt"
)

// A Service is the unit of one user's daemon, or one of the two of a Vault.
type Service struct {
	// User names the instance of the system unit. It is empty for the user unit.
	User string
	// dir is where the unit file goes.
	dir string
	// name is set for a unit that is not the daemon's.
	name string
}

const systemUnits = "/etc/systemd/system"

// ForUser returns the user unit of the caller, whose configuration files are in configHome.
func ForUser(configHome string) Service {
	return Service{dir: filepath.Join(configHome, "systemd", "user")}
}

// ForSystem returns the system unit that runs as the given user. Each instance
// gets a file of its own, since each may have its own flags.
func ForSystem(name string) (Service, error) {
	if _, err := UserID(name); err != nil {
		return Service{}, err
	}
	return Service{User: name, dir: systemUnits}, nil
}

// UserID returns a user's id. It asks id, which sees a directory service too,
// whereas a static build sees only /etc/passwd.
func UserID(name string) (uint32, error) {
	out, err := exec.Command("id", "-u", "--", name).Output()
	if errors.Is(err, exec.ErrNotFound) {
		return 0, fmt.Errorf("%s cannot be looked up, since id is not on PATH", textfmt.Quote(name))
	}
	uid, parseErr := strconv.ParseUint(strings.TrimSpace(string(out)), 10, 32)
	if err != nil || parseErr != nil || strings.ContainsAny(name, "/ ") {
		return 0, fmt.Errorf("there is no user %s; name the one whose files are to be protected", textfmt.Quote(name))
	}
	return uint32(uid), nil
}

// Name returns the unit's name.
func (s Service) Name() string {
	if s.name != "" {
		return s.name
	}
	if s.User != "" {
		return "snapguard@" + s.User + ".service"
	}
	return "snapguard.service"
}

// Path returns where the unit file goes.
func (s Service) Path() string { return filepath.Join(s.dir, s.Name()) }

// LogCommand returns the command that shows the daemon's log.
func (s Service) LogCommand() string {
	return textfmt.Command(append([]string{"journalctl"}, s.scoped("-u", s.Name())...))
}

// An UnreachableError means that systemd did not answer.
type UnreachableError struct{ Err error }

func (e *UnreachableError) Error() string { return "systemd cannot be reached (" + e.Err.Error() + ")" }
func (e *UnreachableError) Unwrap() error { return e.Err }

// Check reports why the unit cannot be installed or removed, and changes nothing.
func (s Service) Check(ctx context.Context) error {
	if err := s.systemctl(ctx, "show", "--property=Version"); err != nil {
		return &UnreachableError{Err: err}
	}
	text, err := os.ReadFile(s.Path())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err == nil && !bytes.HasPrefix(text, []byte(writtenByUs)):
		return fmt.Errorf("%s was not written by snapguard, so it is left as it is; move it away first", textfmt.Quote(s.Path()))
	}
	return err
}

// Active reports whether systemd is running the unit.
func (s Service) Active(ctx context.Context) bool {
	return s.systemctl(ctx, "is-active", "--quiet", s.Name()) == nil
}

// Install writes the unit, enables it, and returns once the daemon is ready.
func (s Service) Install(ctx context.Context, c Command) error {
	if err := replaceFile(s.Path(), []byte(s.Text(c)), 0o644); err != nil {
		return err
	}
	// By path, so that it is linked in if systemd does not look in this directory.
	if err := s.systemctl(ctx, "enable", s.Path()); err != nil {
		return err
	}
	if err := s.systemctl(ctx, "restart", s.Name()); err != nil {
		return fmt.Errorf("%s is installed, but the daemon did not start, and systemd keeps trying.\n  See why with: %s", s.Name(), s.LogCommand())
	}
	return nil
}

// Uninstall stops the daemon and removes the unit, and reports whether there
// was either. It leaves the store alone.
func (s Service) Uninstall(ctx context.Context) (found bool, err error) {
	// Each fails if there is nothing to do. The unit runs on when its file is deleted.
	running := s.Active(ctx)
	if err := s.systemctl(ctx, "stop", s.Name()); err != nil && running {
		return true, err
	}
	disabled := s.systemctl(ctx, "disable", s.Name())
	if err := os.Remove(s.Path()); errors.Is(err, fs.ErrNotExist) {
		return running, nil
	} else if err != nil {
		return true, err
	}
	return true, cmp.Or(disabled, s.systemctl(ctx, "daemon-reload"))
}

func (s Service) scoped(args ...string) []string {
	if s.User != "" {
		return args
	}
	return append([]string{"--user"}, args...)
}

func (s Service) systemctl(ctx context.Context, args ...string) error {
	out, err := exec.CommandContext(ctx, "systemctl", s.scoped(args...)...).CombinedOutput()
	if err != nil {
		said := cmp.Or(strings.Join(strings.Fields(string(out)), " "), err.Error())
		return fmt.Errorf("systemctl %s: %s", textfmt.Command(s.scoped(args...)), textfmt.Clean(said))
	}
	return nil
}

// Lingers reports whether the caller's units run while they are logged out.
func Lingers() bool {
	u, err := user.Current()
	if err == nil {
		_, err = os.Stat(filepath.Join("/var/lib/systemd/linger", u.Username))
	}
	return err == nil
}

func replaceFile(path string, data []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return durable.Write(filepath.Dir(path), path, bytes.NewReader(data), mode)
}
