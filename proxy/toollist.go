package proxy

import (
	"bytes"
	"context"
	"slices"

	"toolgate/models"
	"toolgate/proxy/wire"
)

// filterTools takes out of a passing list what the agent may not see. Whatever
// differs from its pin is stored first, so a call to it is held from then on.
func (v *visit) filterTools(ctx context.Context, slug string, result wire.Object) (wire.Object, error) {
	if err := v.reload(ctx); err != nil {
		return nil, err
	}
	names, definitions := readableTools(result.Get("tools"))
	target := v.usable(slug)
	var differing []models.Tool
	for i, definition := range definitions {
		if !target.byName[names[i]].matches(definition) && len(differing) < v.proxy.Limits.ToolsPerServer {
			if seen, err := models.SeeTool(definition); err == nil {
				differing = append(differing, seen)
			}
		}
	}
	if len(differing) > 0 {
		err := v.proxy.write(ctx, v.team.id, func(tx *models.TeamTx) error {
			_, err := tx.SyncTools(models.ToolSync{ServerID: target.ID, Seen: differing, MaxTools: v.proxy.Limits.ToolsPerServer})
			return err
		})
		if err == nil {
			err = v.reload(ctx)
		}
		if err != nil {
			return nil, err
		}
		target = v.usable(slug)
	}
	rules, _ := v.snapshot.rulesFor(v.agent, target)
	var shown []wire.Value
	for i, definition := range definitions {
		known := target.byName[names[i]]
		if known == nil {
			continue
		}
		judged := known.Tool
		// Another list may have stored yet another definition meanwhile.
		judged.Unreviewed = judged.Unreviewed || (len(differing) > 0 && !known.unpinned && !known.matches(definition))
		if !rules.Hides(judged) {
			shown = append(shown, definition)
		}
	}
	return result.With("tools", wire.Array(shown...)), nil
}

// readableTools keeps the first definition of each name, and none that is ambiguous.
func readableTools(list wire.Value) (names []string, definitions []wire.Value) {
	listed := map[string]bool{}
	for _, definition := range wire.AsArray(list) {
		if name, err := wire.ToolName(definition); err == nil && !listed[name] {
			listed[name] = true
			names = append(names, name)
			definitions = append(definitions, definition)
		}
	}
	return names, definitions
}

// matches reports whether a listed definition is the stored one. Servers leave
// optional fields out for older or plainer clients, and that adds nothing unseen.
func (t *tool) matches(definition wire.Value) bool {
	if t == nil {
		return false
	}
	if bytes.Equal(definition, t.definition) || models.Fingerprint(definition) == t.fingerprint {
		return true
	}
	listed := wire.AsObject(definition)
	stored := wire.AsObject(t.definition)
	optional := []string{"title", "outputSchema", "annotations", "icons", "execution", "_meta"}
	left := slices.DeleteFunc(optional, func(name string) bool { return listed.Get(name) != nil })
	return len(left) > 0 && models.Fingerprint(stored.Without(left...).JSON()) == models.Fingerprint(definition)
}
