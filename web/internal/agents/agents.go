package agents

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"toolgate/models"
	"toolgate/proxy"
	"toolgate/proxy/clientconfig"
	"toolgate/web/internal/core"
)

// MaxGrace is the longest that an old token may outlive a rotation.
const MaxGrace = 30 * 24 * time.Hour

// AgentSpec describes an agent. On an update, what is left out stays as it is.
type AgentSpec struct {
	Name       *string `json:"name,omitempty"`
	URLKey     *bool   `json:"url_key,omitempty" jsonschema:"Accept the token in ?key= too."`
	Unattended *bool   `json:"unattended,omitempty" jsonschema:"Deny calls that would wait for approval."`
	// Servers being nil, as against empty, leaves the choice as it is.
	Servers    []string `json:"servers,omitzero" jsonschema:"Slugs of the only servers that the agent may use."`
	AllServers bool     `json:"all_servers,omitempty" jsonschema:"Lift a limit to chosen servers."`
	Expires    *string  `json:"expires,omitempty" jsonschema:"An RFC 3339 time, a date (its end, in UTC), or empty for never."`
	TeamOwned  bool     `json:"team_owned,omitempty" jsonschema:"At creation: the agent belongs to the team and not to a member."`
}

func mayManage(actor core.Actor, agent models.Agent) bool {
	return actor.Can(models.ManageAgents) || (agent.MemberID == actor.Member.ID && actor.Can(models.OwnAgents))
}

// Agents lists the live agents that the actor may see.
func (s *Service) Agents(ctx context.Context, actor core.Actor) ([]models.Agent, error) {
	agents, err := core.Read(ctx, s.store, actor).Agents()
	if err != nil {
		return nil, fmt.Errorf("list agents: %w", err)
	}
	return slices.DeleteFunc(agents, func(agent models.Agent) bool { return !core.SeesAgent(actor, agent) }), nil
}

// Agent finds a live agent that the actor may see.
func (s *Service) Agent(ctx context.Context, actor core.Actor, id string) (models.Agent, error) {
	return visibleAgent(core.Read(ctx, s.store, actor), actor, id)
}

func visibleAgent(store *models.TeamStore, actor core.Actor, id string) (models.Agent, error) {
	agent, err := store.Agent(id)
	if err != nil {
		return models.Agent{}, fmt.Errorf("load agent: %w", err)
	}
	if agent.Revoked != 0 || !core.SeesAgent(actor, agent) {
		return models.Agent{}, models.ErrNotFound
	}
	return agent, nil
}

// changeAgent stores the agent as apply leaves it.
func (s *Service) changeAgent(
	ctx context.Context,
	actor core.Actor,
	id string,
	apply func(*models.TeamTx, *models.Agent) (models.AdminEvent, error),
) error {
	return core.Change(ctx, s.store, actor, models.OwnAgents, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		agent, err := visibleAgent(&tx.TeamStore, actor, id)
		if err != nil {
			return event, err
		}
		if !mayManage(actor, agent) {
			return event, actor.Require(models.ManageAgents)
		}
		event, err = apply(tx, &agent)
		if err != nil || event.Action == "" {
			return event, err
		}
		if err := tx.UpdateAgent(&agent); err != nil {
			return event, fmt.Errorf("update agent: %w", err)
		}
		return event, nil
	})
}

// CreateAgent makes an agent. Its token is returned only here.
func (s *Service) CreateAgent(ctx context.Context, actor core.Actor, spec AgentSpec) (agent models.Agent, secret string, err error) {
	token := models.NewToken(models.AgentTokenPrefix)
	agent = models.Agent{MemberID: actor.Member.ID, Kind: models.TokenAgent, TokenHash: token.Hash, TokenHint: token.Hint, AllServers: true}
	permission := models.OwnAgents
	if spec.TeamOwned {
		agent.MemberID = ""
		permission = models.ManageAgents
	}
	if spec.Name == nil {
		spec.Name = new("")
	}
	err = core.Change(ctx, s.store, actor, permission, func(tx *models.TeamTx) (models.AdminEvent, error) {
		return spec.create(tx, &agent)
	})
	if err != nil {
		return models.Agent{}, "", err
	}
	return agent, token.Secret, nil
}

func (spec AgentSpec) create(tx *models.TeamTx, agent *models.Agent) (event models.AdminEvent, err error) {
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

// UpdateAgent changes the fields that the spec sets.
func (s *Service) UpdateAgent(ctx context.Context, actor core.Actor, id string, spec AgentSpec) error {
	return s.changeAgent(ctx, actor, id, func(tx *models.TeamTx, agent *models.Agent) (event models.AdminEvent, err error) {
		before, err := describeAgent(tx, *agent)
		if err != nil {
			return event, err
		}
		if err := spec.applyTo(tx, agent); err != nil {
			return event, err
		}
		after, err := describeAgent(tx, *agent)
		if err != nil {
			return event, err
		}
		return models.AdminEvent{Action: "agent.update", Subject: agent.Name, Before: before, After: after}, nil
	})
}

// RotateAgent replaces an agent's token. The old one works for the grace period.
// Whoever has the token acts as the agent's member, so not even an admin gets another's.
func (s *Service) RotateAgent(ctx context.Context, actor core.Actor, id string, grace time.Duration) (secret string, err error) {
	token := models.NewToken(models.AgentTokenPrefix)
	err = s.changeAgent(ctx, actor, id, func(tx *models.TeamTx, agent *models.Agent) (event models.AdminEvent, err error) {
		if agent.Kind == models.OAuthAgent {
			return event, core.Invalidf("", "This agent's client renews its own tokens through OAuth. To end its access, revoke it.")
		}
		if agent.MemberID != "" && agent.MemberID != actor.Member.ID {
			return event, &core.Error{
				Kind: core.Forbidden,
				Message: "This agent acts as another member, so only they can get a token for it. " +
					"If its token has leaked, pause or revoke it.",
			}
		}
		if grace < 0 || grace > MaxGrace {
			return event, core.Invalidf("grace", "The grace period must be between 0 and 30 days.")
		}
		after := fmt.Sprintf("%s, grace %s", token.Hint, grace)
		event = models.AdminEvent{Action: "agent.rotate", Subject: agent.Name, Before: agent.TokenHint, After: after}
		if grace > 0 {
			agent.PreviousHash = agent.TokenHash
			agent.PreviousExpires = models.At(tx.Now.Add(grace))
		} else {
			// Not even a replica whose clock is behind may accept the old token.
			agent.PreviousHash = ""
			agent.PreviousExpires = 0
		}
		agent.TokenHash = token.Hash
		agent.TokenHint = token.Hint
		return event, nil
	})
	if err != nil {
		return "", err
	}
	return token.Secret, nil
}

// RevokeAgent ends an agent permanently, with its streams and its unspent approvals.
func (s *Service) RevokeAgent(ctx context.Context, actor core.Actor, id string) error {
	return s.changeAgent(ctx, actor, id, revokeAgent)
}

// revokeAgent leaves storing the agent to its caller.
func revokeAgent(tx *models.TeamTx, agent *models.Agent) (models.AdminEvent, error) {
	agent.Revoked = models.At(tx.Now)
	if err := tx.VoidApprovals(agent.ID, "", "The agent was revoked."); err != nil {
		return models.AdminEvent{}, fmt.Errorf("void approvals: %w", err)
	}
	return models.AdminEvent{Action: "agent.revoke", Subject: agent.Name, Before: agent.TokenHint}, nil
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
	others, err := tx.Agents()
	if err != nil {
		return fmt.Errorf("list agents: %w", err)
	}
	for _, other := range others {
		if strings.EqualFold(other.Name, agent.Name) && other.MemberID != agent.MemberID {
			message := fmt.Sprintf("Someone else has an agent named %q. Policies tell agents apart by name, so choose another.", agent.Name)
			return &core.Error{Kind: core.Conflict, Field: "name", Message: message}
		}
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
	case spec.Servers != nil && len(spec.Servers) == 0:
		return core.Invalidf("servers", "Choose at least one server, or let the agent use all of them.")
	case spec.Servers != nil:
		agent.AllServers = false
		agent.ServerIDs = nil
		for _, slug := range slices.Compact(slices.Sorted(slices.Values(spec.Servers))) {
			server, err := tx.ServerBySlug(models.Storable(slug, 100))
			if errors.Is(err, models.ErrNotFound) {
				return core.Invalidf("servers", "The team has no server %.60q.", slug)
			}
			if err != nil {
				return fmt.Errorf("load server: %w", err)
			}
			agent.ServerIDs = append(agent.ServerIDs, server.ID)
		}
	}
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
	return strings.Join(facts, ", "), nil
}

// OfferedTools returns the names that an agent is shown at a server's own URL, or
// at the hub for the slug "".
func (s *Service) OfferedTools(ctx context.Context, actor core.Actor, agent models.Agent, slug string) ([]string, error) {
	return s.gateway.OfferedTools(ctx, proxy.Offer{TeamID: actor.Team.ID, AgentID: agent.ID, Server: slug})
}

// SetAgentMode pauses an agent, makes it read-only, or resumes it.
func (s *Service) SetAgentMode(ctx context.Context, actor core.Actor, id string, mode models.Mode) error {
	return s.changeAgent(ctx, actor, id, func(tx *models.TeamTx, agent *models.Agent) (models.AdminEvent, error) {
		target := core.ModeTarget{Kind: "agent", Name: agent.Name, AgentID: agent.ID, Was: agent.Mode}
		return core.ChangeMode(tx, target, mode, func() error {
			agent.Mode = mode // changeAgent stores it
			return nil
		})
	})
}

// CreateAgentForClient makes an agent that is named after a client, with a number if that name is taken.
func (s *Service) CreateAgentForClient(ctx context.Context, actor core.Actor, client clientconfig.Client) (models.Agent, string, error) {
	agents, err := core.Read(ctx, s.store, actor).Agents()
	if err != nil {
		return models.Agent{}, "", fmt.Errorf("list agents: %w", err)
	}
	name := freeName(agents, string(client), "-")
	return s.CreateAgent(ctx, actor, AgentSpec{Name: &name})
}

// freeName returns base, followed by the separator and a number if an agent has that name.
func freeName(agents []models.Agent, base, separator string) string {
	name := base
	for n := 2; slices.ContainsFunc(agents, func(agent models.Agent) bool { return strings.EqualFold(agent.Name, name) }); n++ {
		name = base + separator + strconv.Itoa(n)
	}
	return name
}
