package nativefs

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/snapguard/snapguard/snap"
)

const aName = "snapguard-0123456789ab-20261225T143000Z-ABCDEFG2"

var aRef = ref{
	name: aName, taken: time.Unix(1798209000, 5), below: "/a b/\xff", boundaries: []string{"/w/m&n", "/w/\n"},
	rules: snap.Rules{
		Root: "/w", Exclude: []string{"*.o", "", "!a;b"}, Home: "/h", InHome: true,
		HomeExclude: []string{"%"}, Workspaces: []string{"/h/p"}, Hidden: []string{"/h/s"},
	},
}

func TestRefKeepsEveryRule(t *testing.T) {
	got, err := parseRef(aRef.String())
	if err != nil || !reflect.DeepEqual(got, aRef) {
		t.Fatalf("got %+v, %v", got, err)
	}
	for field, value := range reflect.ValueOf(got.rules).Fields() {
		if value.IsZero() && field.Name != "MaxFileSize" { // That is for copies only.
			t.Errorf("a ref does not keep Rules.%s", field.Name)
		}
	}
}

func TestOnlyPlainNamesAreOurs(t *testing.T) {
	for _, name := range []string{"", "%", aName + "%", aName + ",daily", aName + "\n", "../" + aName, "autosnap_daily", "snapguard-"} {
		if Ours(name) {
			t.Errorf("%q passes for one of ours", name)
		}
	}
}

func FuzzRef(f *testing.F) {
	f.Add(aRef.String())
	f.Add("name=" + aName + "&taken=1&below=/../x")
	f.Fuzz(func(t *testing.T, text string) {
		r, err := parseRef(text)
		if err != nil {
			if !errors.Is(err, snap.ErrDamaged) {
				t.Fatal(err)
			}
			return
		}
		if strings.Contains(r.below+"/", "/../") || strings.ContainsAny(r.name, "/%@,") {
			t.Fatalf("%+v leads out of its snapshot", r)
		}
		if again, err := parseRef(r.String()); err != nil || !reflect.DeepEqual(again, r) {
			t.Fatalf("%+v came back as %+v, %v", r, again, err)
		}
	})
}
