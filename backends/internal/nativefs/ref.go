package nativefs

import (
	"fmt"
	"net/url"
	"path"
	"strconv"
	"time"

	"github.com/snapguard/snapguard/snap"
)

// A ref is a Part.Ref. A native snapshot holds everything, so the ref carries
// what makes its coverage the same whenever it is read.
type ref struct {
	name  string
	taken time.Time
	// below leads from the top of the snapshot to the part.
	below string
	rules snap.Rules
	// boundaries were nested parts. A snapshot shows what a mount was covering.
	boundaries []string
}

// String encodes r as a URL query, which is text and yet keeps any byte.
func (r ref) String() string {
	v := url.Values{
		"name": {r.name}, "taken": {strconv.FormatInt(r.taken.UnixNano(), 10)},
		"below": {r.below}, "boundary": r.boundaries,
		"root": {r.rules.Root}, "exclude": r.rules.Exclude, "home": {r.rules.Home},
		"home-exclude": r.rules.HomeExclude, "workspace": r.rules.Workspaces, "hidden": r.rules.Hidden,
	}
	if r.rules.InHome {
		v.Set("in-home", "")
	}
	return v.Encode()
}

func parseRef(text string) (ref, error) {
	v, err := url.ParseQuery(text)
	r := ref{name: v.Get("name"), below: v.Get("below"), boundaries: v["boundary"], rules: snap.Rules{
		Root: v.Get("root"), Exclude: v["exclude"], Home: v.Get("home"), InHome: v.Has("in-home"),
		HomeExclude: v["home-exclude"], Workspaces: v["workspace"], Hidden: v["hidden"],
	}}
	taken, timeErr := strconv.ParseInt(v.Get("taken"), 10, 64)
	r.taken = time.Unix(0, taken)
	// A ".." in below could lead out of the snapshot.
	belowIsClean := r.below == "" || path.Join("/", r.below) == r.below
	if err != nil || timeErr != nil || !Ours(r.name) || !belowIsClean {
		return r, fmt.Errorf("%w: the record of a native snapshot cannot be read", snap.ErrDamaged)
	}
	return r, nil
}
