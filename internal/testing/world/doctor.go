package world

// A Finding is one result of doctor.
type Finding struct{ Check, Level, Path, Backend, Message, Fix, Cost string }

// Findings are what doctor prints.
type Findings []Finding

// Doctor runs doctor, and requires that whatever is not in order has a fix with
// a cost, and that the exit status tells whether there is a problem.
func (w *World) Doctor(args ...string) Findings {
	w.T.Helper()
	r := w.Try(append([]string{"doctor", "--json"}, args...)...)
	object := Decode[struct {
		Healthy  bool
		Findings Findings
	}](r)
	status := 0
	for _, f := range object.Findings {
		if f.Level == "problem" {
			status = 1
		}
		if f.Level != "ok" && (f.Fix == "" || f.Cost == "") {
			w.T.Errorf("no fix, or no cost: %+v", f)
		}
	}
	if r.Exits(status); object.Healthy != (status == 0) {
		w.T.Errorf("healthy is wrong: %s", r)
	}
	return object.Findings
}

// Want returns the first finding of a check that has this level.
func (fs Findings) Want(w *World, check, level string) Finding {
	w.T.Helper()
	for _, f := range fs {
		if f.Check == check && f.Level == level {
			return f
		}
	}
	w.T.Fatalf("no %s finding of level %s in %+v", check, level, fs)
	return Finding{}
}
