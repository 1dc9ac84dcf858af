package proxy

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"toolgate/models"
	"toolgate/proxy/internal/snapshot"
	"toolgate/proxy/wire"
)

// filterTools takes out of a passing list what the agent may not see. Whatever
// differs from its pin is stored first, so a call to it is held from then on.
func (r *relay) filterTools(ctx context.Context, result wire.Object) (wire.Object, error) {
	outline := r.snapshot
	defer func() { r.snapshot = outline }()
	if err := r.reload(ctx); err != nil {
		return nil, err
	}
	var names []string
	var definitions []wire.Value
	r.inTurn(len(result.Get("tools")), func() { names, definitions = readableTools(result.Get("tools")) })
	var anyChanged bool
	var err error
	if r.local != nil {
		err = r.storeLocalTools(ctx, names, definitions, result.Text("nextCursor") == "")
	} else {
		anyChanged, err = r.storeChangedTools(ctx, names, definitions)
	}
	if err != nil {
		return nil, err
	}
	server := r.serverBySlug(r.identity.server)
	rules, _ := r.snapshot.RulesFor(r.agent, server)
	var shown []wire.Value
	for i, definition := range definitions {
		known := server.ByName[names[i]]
		if known == nil {
			continue
		}
		judged := known.Tool
		// Another list may have stored yet another definition meanwhile.
		judged.Unreviewed = judged.Unreviewed || (anyChanged && !known.Unpinned && !sameDefinition(known, definition))
		if !rules.Hides(judged) {
			shown = append(shown, definition)
		}
	}
	return result.With("tools", wire.Array(shown...)), nil
}

// storeChangedTools stores the definitions that differ from the stored ones, and then reloads the snapshot.
func (r *relay) storeChangedTools(ctx context.Context, names []string, definitions []wire.Value) (anyChanged bool, err error) {
	server := r.serverBySlug(r.identity.server)
	maxTools := r.proxy.Limits.ToolsPerServer
	var differing []wire.Value
	for i, definition := range definitions {
		if len(differing) < maxTools && !sameDefinition(server.ByName[names[i]], definition) {
			differing = append(differing, definition)
		}
	}
	if len(differing) == 0 {
		return false, nil
	}
	storedBytes := server.Bytes
	server = r.releaseSnapshot(server)
	done, err := r.proxy.discovery.WaitForRoom(ctx, differing, storedBytes)
	if err != nil {
		return false, err
	}
	defer done()
	var changed []models.Tool
	for _, definition := range differing {
		if tool, err := r.classify(definition); err == nil {
			changed = append(changed, tool)
		}
	}
	if len(changed) == 0 {
		return false, r.reload(ctx)
	}
	sync := models.ToolSync{ServerID: server.ID, Seen: changed, MaxTools: maxTools, InSession: r.session.Upstream != ""}
	err = r.writeTools(ctx, &sync, func(tx *models.TeamTx) error {
		refusal, err := tx.SyncToolsThatFit(sync)
		if refusal != nil {
			r.refreshSoon(server) // which gives the server's page the reason
		}
		return err
	})
	if err != nil {
		return false, fmt.Errorf("storing changed tools: %w", err)
	}
	return true, r.reload(ctx)
}

// classify takes a turn for each tool, since a list can have thousands.
func (r *relay) classify(definition wire.Value) (models.Tool, error) {
	defer r.takeTurn()()
	return models.ClassifyTool(definition)
}

// writeTools plans a listing and then runs the write that stores it. A team's listings
// take turns, so that they neither outdate each other's plans nor queue up for the database.
func (r *relay) writeTools(ctx context.Context, sync *models.ToolSync, change func(*models.TeamTx) error) (err error) {
	r.team.storingTools.Lock()
	defer r.team.storingTools.Unlock()
	sync.Plan, err = r.store(ctx).PlanToolSync(*sync)
	if err != nil {
		return err
	}
	return r.write(ctx, change)
}

// readableTools keeps the first definition of each name, and none that is ambiguous.
func readableTools(list wire.Value) (names []string, definitions []wire.Value) {
	listed := map[string]bool{}
	for _, definition := range wire.FirstElements(list, wire.MaxWidth) {
		if name, err := wire.ToolName(definition); err == nil && !listed[name] {
			listed[name] = true
			names = append(names, name)
			definitions = append(definitions, definition)
		}
	}
	return names, definitions
}

// sameDefinition reports whether a listed definition is the stored one. Servers leave
// optional fields out for older or plainer clients, and that adds nothing unseen.
func sameDefinition(t *snapshot.Tool, definition wire.Value) bool {
	if t == nil {
		return false
	}
	if bytes.Equal(definition, t.Definition) || models.SameDefinition(definition, t.Definition) {
		return true
	}
	listed := wire.AsObject(definition)
	stored := wire.AsObject(t.Definition)
	optional := []string{"title", "outputSchema", "annotations", "icons", "execution", "_meta"}
	left := slices.DeleteFunc(optional, func(name string) bool { return listed.Get(name) != nil })
	return len(left) > 0 && models.SameDefinition(stored.Without(left...).JSON(), definition)
}
