package agents

import (
	"bytes"
	"cmp"
	_ "embed"
)

// skill teaches an agent to look in the snapshots, and to repair with consent.
//
//go:embed skill/SKILL.md
var skill string

// skillFile is where a plugin, an extension or an agent's home has it.
const skillFile = "skills/snapguard/SKILL.md"

// planSkill returns the edit, if any, that installs the skill, or removes it if
// text is nil. A skill of that name that someone else wrote is left as it is.
func (a *Agent) planSkill(text []byte) ([]*Edit, error) {
	edit, err := planFile(a.home.path(a.ownDir+"/"+skillFile), func(old []byte) ([]byte, error) {
		if old != nil && !bytes.Contains(old, []byte("from snapguard's snapshots")) {
			return old, nil
		}
		return text, nil
	})
	if err != nil || edit == nil {
		return nil, err
	}
	edit.ownDir = a.home.path(cmp.Or(a.ownDir, "skills"))
	return []*Edit{edit}, nil
}
