package hook

import (
	"testing"
	"time"
)

func TestAHookAsksAgainUntilHalfItsDeadlineIsLeft(t *testing.T) {
	const deadline = 200 * time.Millisecond
	var r request
	began := time.Now()
	err := askPatiently(&r, deadline, func() error {
		if r.CanWait {
			return errNotYet
		}
		return nil
	})
	if waited := time.Since(began); err != nil || waited < deadline/2 {
		t.Errorf("it gave up after %v, with %v", waited, err)
	}
}
