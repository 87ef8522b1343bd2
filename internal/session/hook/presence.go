package hook

import (
	"slices"
	"sync"

	"github.com/snapguard/snapguard/internal/agents"
)

// goBetweens are the programs that an agent may run its hook through.
var goBetweens = []string{"ash", "bash", "busybox", "dash", "env", "fish", "ksh", "mksh", "nu", "sh", "timeout", "zsh"}

// agentProcess returns the process that ran this hook, or zero.
func agentProcess() int {
	for p := range ancestors() {
		if p == 1 { // The agent has gone, and init has adopted the hook.
			break
		}
		status, err := p.Status()
		if err != nil || !slices.Contains(goBetweens, status.Name) {
			return int(p)
		}
	}
	return 0
}

// presence ends a host's session when its agents are done with it.
type presence struct {
	end func()
	mu  sync.Mutex
	// conversations holds those of each process that is running.
	conversations map[int]map[string]bool
}

func newPresence(end func()) *presence {
	return &presence{end: end, conversations: map[int]map[string]bool{}}
}

// admit notes who sent a request. It refuses the first prompt of a process's next
// conversation, which gets a session of its own unless a call is running.
func (p *presence) admit(r *request, busy bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	seen, known := p.conversations[r.PID]
	if known && r.Kind == agents.Prompt && !seen[r.Conversation] && !busy {
		p.end()
		return false
	}
	if !known {
		p.conversations[r.PID] = map[string]bool{}
		go p.watch(r.PID)
	}
	p.conversations[r.PID][r.Conversation] = true
	return true
}

func (p *presence) watch(pid int) {
	if !awaitExit(pid) {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.conversations, pid)
	if len(p.conversations) == 0 {
		p.end()
	}
}
