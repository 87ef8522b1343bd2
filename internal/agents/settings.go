package agents

import "github.com/tailscale/hujson"

// findHook returns the way down to snapguard's hook in an event's list: the root,
// "hooks", the list, a group, its "hooks", and the hook. In a flat list, the hook is the group.
// It is nil if there is none.
func (a *Agent) findHook(doc *document, event string) []*hujson.Value {
	events := member(&doc.root, "hooks")
	list := member(events, event)
	for _, group := range items(list, '[') {
		if a.flat != "" && a.wrote(textOf(member(group.value, "command"))) {
			return []*hujson.Value{&doc.root, events, list, group.value}
		}
		hooks := member(group.value, "hooks")
		for _, hook := range items(hooks, '[') {
			if a.wrote(textOf(member(hook.value, "command"))) {
				return []*hujson.Value{&doc.root, events, list, group.value, hooks, hook.value}
			}
		}
	}
	return nil
}

// withHook puts the hook last in each list, or brings it up to date where it
// is: Codex trusts the user's hooks by their positions.
func (a *Agent) withHook(settings []byte, h Hook) ([]byte, error) {
	doc, err := parseDocument(settings)
	if err != nil {
		return nil, err
	}
	if a.flat != "" && member(&doc.root, "version") == nil {
		if err := doc.append(&doc.root, `"version": `, "1"); err != nil {
			return nil, err
		}
	}
	for _, e := range a.eventsOf(h) {
		if err := a.setHook(doc, e.name, h); err != nil {
			return nil, err
		}
	}
	return []byte(doc.text), nil
}

func (a *Agent) setHook(doc *document, event string, h Hook) error {
	way := a.findHook(doc, event)
	if way == nil {
		return doc.add([]string{"hooks", event}, a.group(h))
	}
	command := member(way[len(way)-1], "command")
	if textOf(command) == a.command(h) {
		return nil
	}
	return doc.replace(command, literal(a.command(h)))
}

// withoutHook takes the hook out, with whatever held nothing else.
func (a *Agent) withoutHook(settings []byte) ([]byte, error) {
	doc, err := parseDocument(settings)
	if err != nil {
		return nil, err
	}
	for _, e := range a.events {
		for way := a.findHook(doc, e.name); way != nil; way = a.findHook(doc, e.name) {
			// Go up for as long as the parent holds nothing else. A group counts as
			// such even if it has a matcher.
			const group = 3 // Its place in way.
			at := len(way) - 1
			for at > 1 && (at-1 == group || doc.holdsOnly(way[at-1])) {
				at--
			}
			if err := doc.remove(way[at-1], way[at]); err != nil {
				return nil, err
			}
			settings = []byte(doc.text)
		}
	}
	return settings, nil
}
