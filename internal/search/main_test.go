package search

import (
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
