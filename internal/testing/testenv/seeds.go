package testenv

// Seeds returns how many of a model test's histories to play. Under the race detector
// that is one: each is slow there, and the run without it plays them all.
func Seeds[N int | uint64](all N) N {
	if detectsRaces {
		return 1
	}
	return all
}
