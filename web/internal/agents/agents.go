package agents

import (
	"context"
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
		if err != nil || after == before {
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
			return event, core.Invalidf("", "This agent's client renews its own tokens through OAuth. To remove its access, revoke it.")
		}
		if agent.Kind == models.DemoAgent {
			return event, core.Invalidf("", "The demo's agent has no token. Create an agent for your client.")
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
		agent.Rotated = models.At(tx.Now)
		agent.TokenUnused = true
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

// OfferedTools returns the names that an agent is shown at a server's own URL, or
// at the hub for the slug "".
func (s *Service) OfferedTools(ctx context.Context, actor core.Actor, agent models.Agent, slug string) ([]string, error) {
	return s.gateway.OfferedTools(ctx, proxy.Offer{TeamID: actor.Team.ID, AgentID: agent.ID, Server: slug})
}

// Offering returns what an agent that the actor was allowed to read finds at a server's own URL, or at the hub for the slug "".
func (s *Service) Offering(ctx context.Context, actor core.Actor, agent models.Agent, slug string) (proxy.Offering, error) {
	return s.gateway.Offering(ctx, proxy.Offer{TeamID: actor.Team.ID, AgentID: agent.ID, Server: slug})
}

// ListCosts estimates, by a server's id, how many tokens its list of tools adds to an agent's prompt.
func (s *Service) ListCosts(ctx context.Context, actor core.Actor) (map[string]int, error) {
	return s.gateway.ListCosts(ctx, actor.Team.ID)
}

// ClosedServers lists, by a member's id, the ids of the servers that their groups keep their agents from.
func (s *Service) ClosedServers(ctx context.Context, actor core.Actor) (map[string][]string, error) {
	store := core.Read(ctx, s.store, actor)
	serverGroups, err := store.ServerGroups()
	if err != nil {
		return nil, fmt.Errorf("list server groups: %w", err)
	}
	members, err := store.Members()
	if err != nil {
		return nil, fmt.Errorf("list members: %w", err)
	}
	closed := map[string][]string{}
	for _, member := range members {
		closed[member.ID] = serverGroups.ClosedTo(member.Groups)
	}
	return closed, nil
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
// It may use only the servers with these slugs, or all for nil.
func (s *Service) CreateAgentForClient(
	ctx context.Context,
	actor core.Actor,
	client clientconfig.Client,
	servers []string,
) (models.Agent, string, error) {
	agents, err := core.Read(ctx, s.store, actor).Agents()
	if err != nil {
		return models.Agent{}, "", fmt.Errorf("list agents: %w", err)
	}
	name := freeName(agents, string(client), "-")
	return s.CreateAgent(ctx, actor, AgentSpec{Name: &name, Servers: servers})
}

// freeName returns base, followed by the separator and a number if an agent has that name.
func freeName(agents []models.Agent, base, separator string) string {
	taken := make(map[string]bool, len(agents))
	for _, agent := range agents {
		taken[strings.ToLower(agent.Name)] = true
	}
	name := base
	for n := 2; taken[strings.ToLower(name)]; n++ {
		name = base + separator + strconv.Itoa(n)
	}
	return name
}
