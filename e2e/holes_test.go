package e2e

import (
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestHoleFilledInPartWithZerosComesBack(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Sh("truncate -s 8M f; echo x | dd of=f bs=1M seek=1 conv=notrunc status=none")
	id, want := w.Snapshot().ID, w.Tree()
	w.Sh("head -c 4096 /dev/zero | dd of=f conv=notrunc status=none")
	w.Restore(id)
	w.Check(want)
	if again := w.Restore(id); len(again.Written) > 0 {
		t.Errorf("a second restore wrote %v", again.Written)
	}
}
