package guard

import (
	"testing"

	"github.com/snapguard/snapguard/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
