package agents

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"toolgate/models"
	"toolgate/web/internal/core"
)

// AgentSpec describes an agent. On an update, what is left out stays as it is.
type AgentSpec struct {
	Name       *string `json:"name,omitempty"`
	URLKey     *bool   `json:"url_key,omitempty" jsonschema:"Accept the token in ?key= too."`
	Unattended *bool   `json:"unattended,omitempty" jsonschema:"Deny calls that would wait for approval."`
	ToolSearch *bool   `json:"tool_search,omitempty" jsonschema:"On the hub, list search_tools and call_tool in place of all the tools."`
	// Servers being nil, as against empty, leaves the choice as it is.
	Servers    []string `json:"servers,omitzero" jsonschema:"Slugs of the only servers that the agent may use."`
	AllServers bool     `json:"all_servers,omitempty" jsonschema:"Remove the restriction to specific servers."`
	Expires    *string  `json:"expires,omitempty" jsonschema:"An RFC 3339 time, a date (its end, in UTC), or empty for never."`
	TeamOwned  bool     `json:"team_owned,omitempty" jsonschema:"At creation: the agent belongs to the team and not to a member."`
	// ShownServers is the list that a form opened with. If it is set, only Servers' differences from it are applied.
	ShownServers []string `json:"-"`
}

// maxAgents bounds what every replica holds in memory for a team.
const maxAgents = 10_000

func (spec AgentSpec) create(tx *models.TeamTx, agent *models.Agent) (event models.AdminEvent, err error) {
	count, err := tx.CountAgents()
	if err != nil {
		return event, fmt.Errorf("count agents: %w", err)
	}
	if count >= maxAgents {
		return event, core.Invalidf("", "A team can have at most %d agents. Revoke one that is no longer used.", maxAgents)
	}
	if err := spec.applyTo(tx, agent); err != nil {
		return event, err
	}
	after, err := describeAgent(tx, *agent)
	if err != nil {
		return event, err
	}
	if err := tx.CreateAgent(agent); err != nil {
		return event, fmt.Errorf("create agent: %w", err)
	}
	return models.AdminEvent{Action: "agent.create", Subject: agent.Name, After: after}, nil
}

func (spec AgentSpec) applyTo(tx *models.TeamTx, agent *models.Agent) (err error) {
	if spec.Name != nil {
		if agent.Name, err = core.CleanName("The agent's name", *spec.Name); err != nil {
			return err
		}
		if err := checkAgentName(tx, agent); err != nil {
			return err
		}
	}
	if spec.URLKey != nil {
		agent.URLKey = *spec.URLKey
		if agent.URLKey && agent.Kind == models.OAuthAgent {
			return core.Invalidf("url_key", "An OAuth client's token is never accepted in the URL.")
		}
	}
	if spec.Unattended != nil {
		agent.Unattended = *spec.Unattended
	}
	if spec.ToolSearch != nil {
		agent.ToolSearch = *spec.ToolSearch
	}
	if spec.Expires != nil {
		if agent.Expires, err = core.ParseExpiry(*spec.Expires, tx.Now); err != nil {
			return err
		}
	}
	return spec.applyServers(tx, agent)
}

// checkAgentName keeps one member from borrowing a name that a condition trusts in another's agent.
func checkAgentName(tx *models.TeamTx, agent *models.Agent) error {
	if strings.EqualFold(agent.Name, core.DashboardAgentName) {
		return core.Invalidf("name", "Calls from the dashboard are recorded under the name %q, so choose another.", core.DashboardAgentName)
	}
	taken, err := tx.OthersHaveAgentNamed(agent.MemberID, agent.Name)
	if err != nil {
		return fmt.Errorf("look up the agent's name: %w", err)
	}
	if taken {
		message := fmt.Sprintf("Someone else has an agent named %q. Policies tell agents apart by name, so choose another.", agent.Name)
		return &core.Error{Kind: core.Conflict, Field: "name", Message: message}
	}
	return nil
}

func (spec AgentSpec) applyServers(tx *models.TeamTx, agent *models.Agent) error {
	switch {
	case spec.AllServers && len(spec.Servers) > 0:
		return core.Invalidf("servers", "Give either all_servers or a list of servers, not both.")
	case spec.AllServers:
		agent.AllServers = true
		agent.ServerIDs = nil
	case spec.Servers != nil:
		return spec.chooseServers(tx, agent)
	}
	return nil
}

// chooseServers keeps those of the agent's servers that are hidden from the actor, who cannot have meant to drop them.
func (spec AgentSpec) chooseServers(tx *models.TeamTx, agent *models.Agent) error {
	visible, err := tx.Servers()
	if err != nil {
		return fmt.Errorf("list servers: %w", err)
	}
	slugs := spec.Servers
	if !agent.AllServers {
		slugs = core.ListEdit{Shown: spec.ShownServers, Saved: spec.Servers}.Apply(agent.ServerSlugs(visible))
	}
	if len(slugs) == 0 {
		return core.Invalidf("servers", "Choose at least one server, or let the agent use all of them.")
	}
	ids := slices.DeleteFunc(slices.Clone(agent.ServerIDs), func(id string) bool {
		return slices.ContainsFunc(visible, func(server models.Server) bool { return server.ID == id })
	})
	for _, slug := range slices.Compact(slices.Sorted(slices.Values(slugs))) {
		at := slices.IndexFunc(visible, func(server models.Server) bool { return server.Slug == slug })
		if at < 0 {
			return core.Invalidf("servers", "The team has no server %.60q.", slug)
		}
		ids = append(ids, visible[at].ID)
	}
	agent.AllServers = false
	agent.ServerIDs = ids
	return nil
}

func describeAgent(tx *models.TeamTx, agent models.Agent) (string, error) {
	servers, err := tx.Servers()
	if err != nil {
		return "", fmt.Errorf("list servers: %w", err)
	}
	facts := []string{agent.Name, "all servers"}
	if !agent.AllServers {
		facts[1] = "servers " + strings.Join(agent.ServerSlugs(servers), " ")
	}
	if agent.Expires != 0 {
		facts = append(facts, "expires "+agent.Expires.Time().Format(time.RFC3339))
	}
	if agent.URLKey {
		facts = append(facts, "token in URL allowed")
	}
	if agent.Unattended {
		facts = append(facts, "unattended")
	}
	if agent.ToolSearch {
		facts = append(facts, "tool search")
	}
	return strings.Join(facts, ", "), nil
}
