package config

import (
	"errors"
	"net/netip"
	"net/url"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Vault is the table [vault].
type Vault struct {
	Address Address
	// Wait is how long a session's start waits for the vault.
	Wait time.Duration
}

// An AddressKind says how a vault is reached.
type AddressKind string

// The kinds. The zero Address has none.
const (
	Socket    AddressKind = "unix"
	SSH       AddressKind = "ssh"
	Directory AddressKind = "directory"
	// Off stands for no vault, even if one is installed.
	Off AddressKind = "off"
)

// An Address says where a vault is.
type Address struct {
	Kind AddressKind
	// Path is that of a socket or a directory. It is absolute.
	Path string
	// User and Port may be empty, and are then left to ssh.
	User, Host, Port string
}

// String returns the address as it is typed.
func (a Address) String() string {
	switch a.Kind {
	case Off:
		return string(Off)
	case Socket:
		return "unix:" + a.Path
	case SSH:
		host := a.Host
		if strings.Contains(host, ":") {
			host = "[" + host + "]"
		}
		return "ssh://" + strings.TrimPrefix(a.User+"@", "@") + strings.TrimSuffix(host+":"+a.Port, ":")
	}
	return a.Path
}

var (
	// Neither can be taken for an option, nor for anything by a shell that ssh runs.
	sshUser = regexp.MustCompile(`^\w[\w.@-]*$`)
	sshHost = regexp.MustCompile(`^\w[\w.-]*$`)
	// otherScheme also matches the HOST:PATH of scp.
	otherScheme  = regexp.MustCompile(`^[^/]*:`)
	errNoAddress = errors.New("is not unix:PATH, ssh://[USER@]HOST[:PORT] or a directory")
)

// ParseAddress reads a vault's address, of which there is none in an empty text. A path
// may be relative to dir, unless that is "". The error reads on from the text.
func ParseAddress(text, dir, home string) (Address, error) {
	text = strings.TrimSpace(text)
	scheme, rest, _ := strings.Cut(text, ":")
	kind := Directory
	switch {
	case text == "":
		return Address{}, nil
	case strings.EqualFold(text, string(Off)):
		return Address{Kind: Off}, nil
	case strings.EqualFold(scheme, string(SSH)) && scheme != text:
		return parseSSH(text)
	case strings.EqualFold(scheme, string(Socket)) && rest != "":
		kind, text = Socket, rest
	case otherScheme.MatchString(text):
		return Address{}, errNoAddress
	}
	path, err := parseRoot(text, home)
	if err != nil && dir != "" && !filepath.IsAbs(text) {
		path, err = parseRoot(filepath.Join(dir, text), home)
	}
	if err != nil {
		return Address{}, errors.New("is not unix:PATH, ssh://[USER@]HOST[:PORT] or a directory, with a path that begins with / or ~/")
	}
	if path != strings.TrimSpace(path) {
		return Address{}, errors.New("has a path that ends in a blank")
	}
	return Address{Kind: kind, Path: path}, nil
}

func parseSSH(text string) (Address, error) {
	u, err := url.Parse(text)
	if err != nil {
		return Address{}, errNoAddress
	}
	a := Address{Kind: SSH, User: u.User.Username(), Host: u.Hostname(), Port: u.Port()}
	_, hasPassword := u.User.Password()
	port, err := strconv.ParseUint(a.Port, 10, 16)
	ip, _ := netip.ParseAddr(a.Host) // It is the zero Addr for a name.
	switch {
	case hasPassword:
		return Address{}, errors.New("has a password, which ssh does not take; use a key")
	case strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "":
		return Address{}, errors.New("names a path, which only the vault's forced command may do; write ssh://[USER@]HOST[:PORT]")
	case !sshHost.MatchString(a.Host) && (!ip.IsValid() || ip.Zone() != ""), a.User != "" && !sshUser.MatchString(a.User), a.Port != "" && (err != nil || port == 0):
		return Address{}, errNoAddress
	}
	return a, nil
}

// ParseSize reads a size above zero, such as 50GiB or 20%. The error reads on from the text.
func ParseSize(text string) (Size, error) { return aboveZero(parseSize)(strings.TrimSpace(text)) }

func (v *Vault) setAddress(home string) func(string) error {
	return func(text string) (err error) {
		v.Address, err = ParseAddress(text, "", home)
		return err
	}
}
