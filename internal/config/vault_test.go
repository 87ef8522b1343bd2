package config

import (
	"strings"
	"testing"
)

var addresses = map[string]string{
	"": "", " unix:/run/v.sock ": "unix:/run/v.sock", "unix:~/s": "unix:/h/s", "unix:s": "unix:/cwd/s", "unix:///run/s": "unix:/run/s",
	"ssh://host": "ssh://host", "SSH://ann@host:2222/": "ssh://ann@host:2222", "ssh://[::1]:22": "ssh://[::1]:22",
	"/mnt/my  disk/": "/mnt/my  disk", "~/v": "/h/v", "../v": "/v", "./a:b": "/cwd/a:b", "ssh": "/cwd/ssh",
	"unix:": "!", "ssh://": "!", "ssh:host": "!", "ssh://-oProxyCommand=x": "!", "ssh://-l@host": "!", "ssh://a:secret@host": "!",
	"ssh://host/dir": "!", "ssh://host:0": "!", "ssh://host:99999": "!", "ssh://a;b": "!", "https://host": "!", "ann@host:dir": "!", "/": "!",
}

func TestAddresses(t *testing.T) {
	for text, want := range addresses {
		a, err := ParseAddress(text, "/cwd", "/h")
		if (err != nil) != (want == "!") || err == nil && a.String() != want {
			t.Errorf("%q: got %q, %v; want %q", text, a, err, want)
		}
	}
	if a, err := ParseAddress("vault", "", "/h"); err == nil {
		t.Errorf("a file's relative path became %s", a)
	}
}

// FuzzAddress checks that wrap passes the same address on, and that ssh gets no option.
func FuzzAddress(f *testing.F) {
	for text := range addresses {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		a, err := ParseAddress(text, "/cwd", "/h")
		if err != nil {
			return
		}
		again, err := ParseAddress(a.String(), "", "")
		if err != nil || again != a || strings.HasPrefix(a.User+a.Host, "-") {
			t.Errorf("%+v became %+v, %v", a, again, err)
		}
	})
}
