package mounts

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// onExFAT returns a world that works in a directory where case is ignored.
func onExFAT(t *testing.T) *world.World {
	testenv.NeedPrograms(t, "mkfs.exfat", "mount.exfat-fuse", "losetup")
	w := begin(t, `mkdir ../../disk; truncate -s 16M ../../image; mkfs.exfat ../../image`)
	asRoot := func(name string, args ...string) string {
		out, err := exec.Command(name, args...).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", name, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	device := asRoot("losetup", "--find", "--show", w.Top+"/image")
	t.Cleanup(func() { asRoot("losetup", "--detach", device) })
	uid, gid := uint32(os.Getuid()), uint32(os.Getgid())
	if user := testenv.User(); user != nil {
		uid, gid = user.Uid, user.Gid
	}
	options := fmt.Sprintf("uid=%d,gid=%d,umask=022", uid, gid)
	asRoot("mount.exfat-fuse", "-o", options, device, w.Top+"/disk")
	t.Cleanup(func() { asRoot("umount", "--lazy", w.Top+"/disk") })
	w.Sh(`mkdir ../../disk/proj`)
	return w.In(w.Top + "/disk/proj")
}

func TestRenameThatChangesOnlyCase(t *testing.T) {
	const listing = `find . -type f | LC_ALL=C sort | xargs grep -H ''`
	const before = "./Docs/Guide:old\n./README.md:old"
	for name, c := range map[string]struct{ script, after string }{
		"a file":         {`respell README.md readme.md`, "./Docs/Guide:old\n./readme.md:old"},
		"an edited file": {`respell README.md readme.md; echo edited >readme.md`, "./Docs/Guide:old\n./readme.md:edited"},
		"a directory":    {`respell Docs docs; respell docs/Guide docs/guide; echo new >docs/new`, "./README.md:old\n./docs/guide:old\n./docs/new:new"},
	} {
		for _, args := range [][]string{{"undo"}, {"restore", "start"}} {
			t.Run(args[0]+" "+name, func(t *testing.T) {
				w := onExFAT(t)
				w.Sh(`mkdir Docs; echo old | tee README.md Docs/Guide`)
				w.Wrap(`respell() { mv "$1" between; mv between "$2"; }; ` + c.script)
				done := world.Decode[world.Restore](w.Run(append(args, "--yes", "--json")...))
				if got := w.Sh(listing); got != before {
					t.Errorf("it left\n%s\nwant\n%s", got, before)
				}
				w.Restore(done.Safety)
				if got := w.Sh(listing); got != c.after {
					t.Errorf("taking it back left\n%s\nwant\n%s", got, c.after)
				}
			})
		}
	}
}
