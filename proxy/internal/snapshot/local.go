package snapshot

import (
	"cmp"
	"maps"
	"slices"

	"toolgate/models"
	"toolgate/proxy/wire"
)

// pinnedVersion returns a changed tool as it was last accepted, or nil if it has not changed.
func pinnedVersion(stored models.Tool, current *Tool, previous *Server) *Tool {
	if stored.PinnedDefinition == "" || stored.PinnedAssessment == nil {
		return nil
	}
	stored.Assessment = *stored.PinnedAssessment
	stored.Category = cmp.Or(stored.OverrideCategory, stored.Assessment.Category)
	stored.Review = models.Reviewed
	pinned := *current
	pinned.Tool = stored.ForPolicy()
	pinned.Definition = sharedDefinition(stored.Name, stored.PinnedDefinition, previous)
	pinned.Fingerprint = stored.PinnedFingerprint
	pinned.Mirrored = wire.MirroredParams(wire.AsObject(pinned.Definition).Get("inputSchema"))
	return &pinned
}

// AsPinned returns the tool as it was last accepted, or nil if it is unknown or never was.
func (t *Tool) AsPinned() *Tool {
	switch {
	case t == nil:
		return nil
	case t.Unreviewed:
		return t.Pinned
	}
	return t
}

// WithTools returns the server with each of its tools by name replaced by what choose returns.
func (s *Server) WithTools(choose func(*Tool) *Tool) *Server {
	view := s
	for _, tool := range s.Tools {
		chosen := choose(tool)
		if chosen == tool {
			continue
		}
		if view == s {
			view = new(*s)
			view.ToolSet = new(*s.ToolSet)
			view.ByName = maps.Clone(s.ByName)
		}
		view.ByName[tool.Name] = chosen
	}
	return view
}

// Outline returns the team without its agents, servers and policies. It cannot decide a call.
func (s *Snapshot) Outline() *Snapshot {
	return &Snapshot{Team: s.Team, ExportsTraces: s.ExportsTraces}
}

// OutlineWith adds one server to the Outline, and returns that too. It has no tools or policies.
func (s *Snapshot) OutlineWith(server *Server) (*Snapshot, *Server) {
	bare := &Server{Server: server.Server, ToolSet: new(ToolSet), Routes: server.Routes}
	bare.Profile.Instructions = ""
	bare.Profile.Needs = nil
	outline := s.Outline()
	outline.BySlug = map[string]*Server{bare.Slug: bare}
	return outline, bare
}

// OnHub returns the agent without the servers that its hub leaves out: those with the given slugs,
// and those that only a window's own process can answer for.
func (s *Snapshot) OnHub(agent *Agent, except []string) *Agent {
	var absent []string
	for _, server := range s.Servers {
		if slices.Contains(except, server.Slug) || server.needsWindow(agent) {
			absent = append(absent, server.ID)
		}
	}
	if absent == nil {
		return agent
	}
	narrowed := *agent
	narrowed.exclude(absent, s.Servers)
	return &narrowed
}

func (s *Server) needsWindow(agent *Agent) bool {
	if !s.PerWindow || !s.Personal {
		return false
	}
	_, err := s.Routes.For(agent.MemberID)
	return err != nil
}
