package proxy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"

	"github.com/go-json-experiment/json"

	"toolgate/models"
	"toolgate/proxy/internal/snapshot"
	"toolgate/proxy/wire"
)

// differingMark holds a localProcess's differing tools. Most have none, and so no mark.
const differingMark models.MarkKind = "differing"

func (r *relay) differingMarkName() string {
	return models.Digest(r.agent.ID, r.identity.server, r.local.Run)
}

func (r *relay) loadDiffering(ctx context.Context) (map[string]string, error) {
	differing := map[string]string{}
	mark, err := r.store(ctx).Mark(differingMark, r.differingMarkName())
	if errors.Is(err, models.ErrNotFound) {
		return differing, nil
	}
	if err != nil {
		return nil, fmt.Errorf("loading the window's tools: %w", err)
	}
	return differing, json.Unmarshal([]byte(mark.Value), &differing)
}

// storeLocalTools compares a window's own list with the pins. What differs goes to review, and is held for
// that window alone. Only the first list of someone who may review tools sets pins.
func (r *relay) storeLocalTools(ctx context.Context, names []string, definitions []wire.Value, lastPage bool) error {
	earlier, err := r.loadDiffering(ctx)
	if err != nil {
		return err
	}
	server := r.serverBySlug(r.identity.server)
	sync := models.ToolSync{ServerID: server.ID, MaxTools: r.proxy.Limits.ToolsPerServer, Trusted: server.Undiscovered && r.agent.MayReview}
	differing := maps.Clone(earlier)
	for i, definition := range definitions[:min(len(definitions), sync.MaxTools)] {
		known := server.ByName[names[i]]
		if sameDefinition(known.AsPinned(), definition) {
			delete(differing, names[i])
			continue
		}
		if sameDefinition(known, definition) && !sync.Trusted {
			differing[names[i]] = known.Fingerprint
			continue
		}
		tool, err := r.classify(definition)
		if err != nil {
			return fmt.Errorf("reading a tool: %w", err)
		}
		if len(differing) < 2*sync.MaxTools || known != nil {
			differing[names[i]] = tool.Fingerprint
		}
		// An unpinned tool would take this member's text, and its category, for everyone.
		if known == nil || !known.Unpinned || r.agent.MayReview {
			sync.Seen = append(sync.Seen, tool)
		}
	}
	if len(sync.Seen) > 0 || !maps.Equal(earlier, differing) {
		err := r.writeTools(ctx, &sync, func(tx *models.TeamTx) error { return r.saveLocalTools(tx, sync, differing, lastPage) })
		if err != nil {
			return fmt.Errorf("storing the window's tools: %w", err)
		}
	}
	r.local.differing = differing
	return r.reload(ctx)
}

func (r *relay) saveLocalTools(tx *models.TeamTx, sync models.ToolSync, differing map[string]string, lastPage bool) error {
	refusal, err := tx.SyncToolsThatFit(sync)
	if err != nil {
		return err
	}
	if refusal != nil && sync.Trusted {
		return refuse(http.StatusOK, wire.CodeInternal, "%v", refusal)
	}
	if refusal != nil {
		r.log().Warn("a window's new tools are left out", "error", refusal)
	}
	if sync.Trusted && lastPage {
		if err := tx.SetServerDiscovered(sync.ServerID); err != nil {
			return err
		}
	}
	value, err := json.Marshal(differing)
	if err != nil {
		return err
	}
	return tx.PutMark(models.Mark{Kind: differingMark, Name: r.differingMarkName(), Value: string(value)}, sessionLife)
}

// view returns the server with each tool as this process has it. Members can run different versions side by side.
func (l *localProcess) view(server *snapshot.Server) *snapshot.Server {
	if l == nil || l.differing == nil || server == nil {
		return server
	}
	return server.WithTools(func(tool *snapshot.Tool) *snapshot.Tool {
		listed, differs := l.differing[tool.Name]
		switch {
		case !differs && tool.Pinned != nil, tool.Pinned != nil && listed == tool.Pinned.Fingerprint:
			return tool.Pinned
		case !differs, listed == tool.Fingerprint, tool.Unpinned:
			return tool
		}
		held := *tool
		held.Unreviewed = true
		return &held
	})
}
