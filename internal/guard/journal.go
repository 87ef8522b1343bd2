package guard

import "github.com/snapguard/snapguard/backends"

// journal returns what tells captures where things have changed, if anything does.
func (g *Guard) journal(backends.Request) backends.Journal { return nil }
