package vault

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/sys/socket"
	"github.com/snapguard/snapguard/snap"
)

// Installed returns the address of the vault that is installed for a user, or the zero Address.
func Installed(uid int) config.Address {
	path := fmt.Sprintf("/run/snapguard-vault/%d.sock", uid)
	for _, sign := range []string{fmt.Sprintf("/etc/systemd/system/snapguard-vault@%d.socket", uid), path} {
		if _, err := os.Lstat(sign); err == nil {
			return config.Address{Kind: config.Socket, Path: path}
		}
	}
	return config.Address{}
}

// AddressOf returns the vault that the user has named or, if none, the one that is
// installed for them. found is false if there is neither.
func AddressOf(e *env.Env) (address config.Address, found bool) {
	address = e.Vault()
	if address.Kind == "" {
		address = Installed(os.Getuid())
	}
	return address, address.Kind != "" && address.Kind != config.Off
}

// ErrNoVault means that the user has no vault.
var ErrNoVault = errors.New("there is no vault")

// An AwayError means that a vault cannot be reached, or has stopped answering.
type AwayError struct {
	Address config.Address
	Err     error
}

func (e *AwayError) Error() string { return "the vault cannot be reached: " + e.Err.Error() }

// A transport is a connection to a server, and what must be done once it is closed.
type transport struct {
	net.Conn
	// finish returns what the other side has said outside the protocol.
	finish func() string
}

// A purpose says why a vault is called.
type purpose struct {
	// adding makes a directory's vault if need be, and asked lets ssh put questions.
	adding, asked bool
}

func dial(ctx context.Context, e *env.Env, address config.Address, why purpose) (transport, error) {
	switch address.Kind {
	case config.SSH:
		return dialSSH(address, why)
	case config.Directory:
		return dialDirectory(ctx, e, address.Path, why)
	}
	conn, err := socket.Dial(ctx, address.Path)
	if cause, ok := errors.AsType[*os.SyscallError](err); ok {
		err = cause.Err // The rest names the socket by a descriptor.
	}
	return transport{conn, func() string { return "" }}, err
}

// dialSSH asks for a command that fails for want of --dir. So a key that has no forced
// command, and could delete the vault, does not pass for one that has.
func dialSSH(address config.Address, why purpose) (transport, error) {
	args := []string{"-T", "-a", "-x", "-o", "ClearAllForwardings=yes"}
	if !why.asked {
		args = append(args, "-o", "BatchMode=yes")
	}
	if address.Port != "" {
		args = append(args, "-p", address.Port)
	}
	args = append(args, strings.TrimPrefix(address.User+"@", "@")+address.Host, "snapguard vault serve --stdio")
	ours, theirs, err := socket.Pair()
	if err != nil {
		return transport{}, err
	}
	defer ours.Close()
	defer theirs.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		return transport{}, err
	}
	var said firstBytes
	ssh := exec.Command("ssh", args...)
	ssh.Dir, ssh.Stdin, ssh.Stdout, ssh.Stderr, ssh.WaitDelay = "/", theirs, theirs, &said, 100*time.Millisecond
	if err := ssh.Start(); err != nil {
		conn.Close()
		return transport{}, err
	}
	return transport{conn, func() string {
		// All that was acknowledged is safe, so only its last words are worth a wait.
		defer time.AfterFunc(200*time.Millisecond, func() { _ = ssh.Process.Kill() }).Stop()
		_ = ssh.Wait() // The connection has shown whether it worked.
		return strings.Join(strings.Fields(said.kept.String()), " ")
	}}, nil
}

// firstBytes keeps the start of what is written to it.
type firstBytes struct{ kept bytes.Buffer }

func (f *firstBytes) Write(p []byte) (int, error) {
	f.kept.Write(p[:min(len(p), 1024-f.kept.Len())])
	return len(p), nil
}

// dialDirectory runs a server in this process. It may fill its disk, up to the usual floor.
func dialDirectory(ctx context.Context, e *env.Env, dir string, why purpose) (transport, error) {
	if resolved := paths.Resolve(dir); snap.Within(resolved, e.Repo.Path()) || snap.Within(e.Repo.Path(), resolved) {
		return transport{}, errors.New("one of it and the store lies in the other")
	}
	limits := repo.Limits{MaxSize: func(total int64) int64 { return total }, MinFree: config.Default().Store.MinFree.Of}
	opts := Options{Dir: dir, Hold: DefaultHold, Limits: limits, Now: e.Now, Log: func(error) {}}
	server, err := Open(opts)
	// With the directory above it missing, its disk is probably not mounted.
	if why.adding && (why.asked || paths.MayExist(filepath.Dir(dir))) {
		server, err = Create(ctx, opts)
	}
	if err != nil {
		return transport{}, err
	}
	ours, theirs, err := connectedPair()
	if err != nil {
		return transport{}, err
	}
	served := make(chan struct{})
	go func() {
		defer close(served)
		_ = server.Serve(ctx, theirs) // The client has been told.
	}()
	return transport{ours, func() string {
		select {
		case <-served:
		case <-ctx.Done(): // A disk that hangs must not hold up a wait that is bounded.
		}
		return ""
	}}, nil
}
