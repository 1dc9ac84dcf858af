package proxy

import (
	"context"
	"slices"
	"time"

	"toolgate/models"
	"toolgate/proxy/internal/hubname"
	"toolgate/proxy/internal/snapshot"
	"toolgate/proxy/wire"
)

const (
	linkLife = 24 * time.Hour
	// maxRememberedLinks bounds the writes that one result can cause.
	maxRememberedLinks = 100
)

// splitToolName finds a tool's server. A server's own page calls its tools by their own
// names, so a name without a server goes to the only server with such pages that has it.
func (h hub) splitToolName(hubName string) (slug, name string) {
	slug, name = hubname.Split(hubName)
	if h.snapshot.BySlug[slug] != nil && name != "" {
		return slug, name
	}
	owners := slices.DeleteFunc(h.snapshot.ServersFor(h.agent), func(server *snapshot.Server) bool {
		return !server.HasApps || server.ByName[hubName] == nil
	})
	if len(owners) == 1 {
		return owners[0].Slug, hubName
	}
	return slug, name
}

// splitPromptName finds a prompt's server and own name. Only an altered name needs the server's list.
func (h hub) splitPromptName(ctx context.Context, hubName string) (slug, name string) {
	slug, name = hubname.Split(hubName)
	if !hubname.IsAltered(name) || h.verify(ctx) != nil {
		return slug, name
	}
	server := h.serverBySlug(slug)
	if server == nil {
		return slug, name
	}
	for _, prompt := range h.listOf(ctx, server, wire.ListPrompts) {
		own := prompt.Text("name")
		if hubname.Name(slug, own) == hubName || hubname.ReleasedName(slug, own) == hubName {
			return slug, own
		}
	}
	return slug, name
}

// splitURI finds the server of a resource. A URI may name none: a web link, or one that a model has copied from a text.
func (h hub) splitURI(ctx context.Context, uri string) (slug, own string) {
	if slug, own := hubname.SplitURI(uri); own != "" && h.snapshot.BySlug[slug] != nil {
		return slug, own
	}
	servers := h.serversWith(offersResources)
	if len(servers) > 1 {
		servers = h.ownersOfURI(ctx, servers, uri)
	}
	if len(servers) == 1 {
		return servers[0].Slug, uri
	}
	return "", uri
}

// ownersOfURI narrows servers to the one that linked to a URI, or else to those that list it.
func (h hub) ownersOfURI(ctx context.Context, servers []*snapshot.Server, uri string) []*snapshot.Server {
	if mark, err := h.store(ctx).Mark(models.URIMark, models.Digest(h.agent.ID, uri)); err == nil {
		return slices.DeleteFunc(servers, func(server *snapshot.Server) bool { return server.ID != mark.ServerID })
	}
	return slices.DeleteFunc(servers, func(server *snapshot.Server) bool { return !h.listsURI(ctx, server, uri) })
}

func (h hub) listsURI(ctx context.Context, server *snapshot.Server, uri string) bool {
	if slices.ContainsFunc(server.Tools, func(tool *snapshot.Tool) bool { return tool.AppURI == uri && uri != "" }) {
		return true
	}
	resources, _ := h.knownList(ctx, server, wire.ListResources)
	return slices.ContainsFunc(resources, func(resource wire.Value) bool { return wire.AsObject(resource).Text("uri") == uri })
}

// rewriteResult rewrites the resources that a result holds or links to, so that the client can read them through the hub.
func (h hub) rewriteResult(ctx context.Context, call *authorizedCall, result wire.Object) wire.Object {
	var links []string
	rewritten := hubname.RewriteResult(result, func(uri string) string {
		if h.message.Method == wire.ReadResource && uri == call.name {
			return h.message.Name // clients match the contents to the URI that they asked for
		}
		if hubname.IsWebLink(uri) {
			links = append(links, uri)
		}
		return hubname.URI(call.server.Slug, uri)
	})
	if len(links) > 0 && call.server.Profile.Resources && h.othersOfferResources(call.server) {
		h.rememberLinks(ctx, call.server, links[:min(len(links), maxRememberedLinks)])
	}
	return rewritten
}

// othersOfferResources reads the team's latest snapshot, since a call has released its own.
func (h hub) othersOfferResources(server *snapshot.Server) bool {
	return slices.ContainsFunc(h.team.snapshot.Load().ServersFor(h.agent), func(other *snapshot.Server) bool {
		return other.ID != server.ID && offersResources(other.Profile)
	})
}

// rememberLinks stores which server to ask if the client reads a web link through the hub. The call has run, so a failure is only logged.
func (h hub) rememberLinks(ctx context.Context, server *snapshot.Server, links []string) {
	err := h.write(ctx, func(tx *models.TeamTx) error {
		for _, link := range links {
			mark := models.Mark{Kind: models.URIMark, Name: models.Digest(h.agent.ID, link), AgentID: h.agent.ID, ServerID: server.ID}
			if err := tx.PutMark(mark, linkLife); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		h.log().Warn("a result's links could not be stored", "server_id", server.ID, "error", err)
	}
}
