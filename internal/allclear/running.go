package allclear

import (
	"os"

	"github.com/snapguard/snapguard/internal/sys/proc"
	"github.com/snapguard/snapguard/snap"
)

// Variable names the session that a process runs in.
const Variable = "SNAPGUARD_SESSION"

// A Process is one that a session left running.
type Process struct {
	PID int
	// Name is the one that ps shows. It is untrusted.
	Name string
}

// Outliving returns the processes that a session started and that still run,
// snapguard's own and the caller's ancestors aside. They are known by their
// environment. If wrapPID is not zero, the orphans in that process's group that are
// younger than it count too, since a program may empty its environment.
func Outliving(session snap.ID, wrapPID int) []Process {
	all, _ := proc.All() // Without /proc no snapshot can be taken either.
	statuses := map[proc.Process]proc.Status{}
	for _, p := range all {
		if status, err := p.Status(); err == nil && status.State != 'Z' {
			statuses[p] = status
		}
	}
	wrap, hasWrap := statuses[proc.Process(wrapPID)]
	for p := proc.Process(os.Getpid()); statuses[p] != (proc.Status{}); {
		parent := statuses[p].Parent
		delete(statuses, p)
		p = parent
	}
	var running []Process
	for _, p := range all {
		status, runs := statuses[p]
		if !runs || status.Started < wrap.Started {
			continue
		}
		if (hasWrap && isOrphanOf(wrap, status) || p.HasVariable(Variable, string(session))) && p.Command() != "snapguard" {
			running = append(running, Process{PID: int(p), Name: status.Name})
		}
	}
	return running
}

// isOrphanOf reports whether a process is in wrap's group, and was not started by
// anything that still runs there, nor beside wrap in a pipeline.
func isOrphanOf(wrap, status proc.Status) bool {
	if status.Group != wrap.Group || status.Parent == wrap.Parent {
		return false
	}
	parent, err := status.Parent.Status()
	return err == nil && parent.Group != wrap.Group
}
