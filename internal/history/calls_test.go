package history

import "testing"

func TestACallConcernsEveryDirectoryThatItsNamesReach(t *testing.T) {
	for _, c := range []struct {
		pattern, dir string
		want         bool
	}{
		{"/home/app/a", "/home/app", true},
		{"/home", "/home/app", true},
		{"/home/*/.env", "/home/app", true},
		{`/home/\[id]/a`, "/home/[id]", true},
		{`/home/\[id]/a`, "/home/i", false},
		{"/home/apple/a", "/home/app", false},
	} {
		if got := (&call{named: []string{c.pattern}}).concerns(c.dir); got != c.want {
			t.Errorf("%s concerns %s: %v", c.pattern, c.dir, got)
		}
	}
}
