package vault

import (
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestStatusAndDoctorAgreeOnTheVault(t *testing.T) {
	l := served(t)
	type summary struct {
		Reachable         bool
		Snapshots, Unsent int
	}
	inStatus := func(w *world.World) *summary {
		return world.Decode[struct{ Vault *summary }](w.Run("status", "--json")).Vault
	}
	off := l.With("SNAPGUARD_VAULT=off")
	off.Wrap("true")
	l.settle()
	if got := inStatus(off); got != nil {
		t.Errorf("with the vault off, status has %+v", got)
	}
	l.Doctor().Want(l.World, "vault", "problem")
	l.Run("status").Says("lacks 2 snapshots", "snapguard vault push")

	l.Run("vault", "push")
	l.Doctor().Want(l.World, "vault", "ok")
	if got := inStatus(l.World); *got != (summary{Reachable: true, Snapshots: 2}) {
		t.Errorf("after a push, status has %+v", got)
	}

	l.stop()
	l.Doctor().Want(l.World, "vault", "problem")
	l.Run("status").Says("cannot be reached")
}

func TestFullVaultIsAProblemToDoctor(t *testing.T) {
	l := served(t, "--max-size", "2MiB")
	l.Wrap("head -c 4000000 /dev/urandom >large")
	l.settle()
	l.Wrap("true").Says("full")
	l.settle()
	l.Doctor().Want(l.World, "vault", "problem")
}
