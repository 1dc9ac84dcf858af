package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolgate/models"
	"toolgate/proxy"
	"toolgate/proxy/wire"
	"toolgate/web/internal/core"
)

// TryTool calls a tool as the actor's own dashboard agent, if the arguments fit
// the tool's schema. The call is decided and recorded like any client's.
func (s *Service) TryTool(ctx context.Context, actor core.Actor, id string, arguments []byte) (proxy.TrialResult, error) {
	return s.try(ctx, actor, id, arguments, true)
}

// TryToolUnchecked is TryTool for any arguments, since a schema can be wrong and a rule may be meant for bad calls.
func (s *Service) TryToolUnchecked(ctx context.Context, actor core.Actor, id string, arguments []byte) (proxy.TrialResult, error) {
	return s.try(ctx, actor, id, arguments, false)
}

func (s *Service) try(ctx context.Context, actor core.Actor, id string, arguments []byte, checked bool) (proxy.TrialResult, error) {
	if err := actor.Require(models.OwnAgents); err != nil {
		return proxy.TrialResult{}, err
	}
	tool, server, err := s.Tool(ctx, actor, id)
	if err != nil {
		return proxy.TrialResult{}, err
	}
	if err := s.MayCall(ctx, actor, server); err != nil {
		return proxy.TrialResult{}, err
	}
	if arguments, err = s.cleanArguments(arguments); err != nil {
		return proxy.TrialResult{}, err
	}
	if checked {
		if err := CheckArguments(tool, arguments); err != nil {
			return proxy.TrialResult{}, err
		}
	}
	agent, err := s.dashboardAgent(ctx, actor)
	if err != nil {
		return proxy.TrialResult{}, err
	}
	return s.gateway.Try(ctx, proxy.Trial{
		TeamID:    actor.Team.ID,
		TeamSlug:  actor.Team.Slug,
		AgentID:   agent.ID,
		Server:    server.Slug,
		Tool:      tool.Name,
		Arguments: arguments,
		Address:   actor.Address,
		BaseURL:   actor.BaseURL,
	})
}

func (s *Service) cleanArguments(arguments []byte) ([]byte, error) {
	arguments = bytes.TrimSpace(arguments)
	if len(arguments) == 0 {
		arguments = []byte("{}")
	}
	// The request around the arguments adds two levels.
	if err := wire.CheckJSON(arguments, s.maxJSONDepth-2); err != nil {
		return nil, core.Invalidf("arguments", "The arguments are not valid JSON: %v.", err)
	}
	if arguments[0] != '{' {
		return nil, core.Invalidf("arguments", `The arguments must be a JSON object, such as {"id": 1}.`)
	}
	return arguments, nil
}

func (s *Service) dashboardAgent(ctx context.Context, actor core.Actor) (models.Agent, error) {
	agent, err := core.Read(ctx, s.store, actor).DashboardAgent(actor.Member.ID)
	if !errors.Is(err, models.ErrNotFound) {
		return agent, err
	}
	err = s.store.Write(ctx, actor.Team.ID, func(tx *models.TeamTx) (err error) {
		if agent, err = tx.DashboardAgent(actor.Member.ID); !errors.Is(err, models.ErrNotFound) {
			return err
		}
		agent = models.Agent{MemberID: actor.Member.ID, Kind: models.DashboardAgent, Name: core.DashboardAgentName,
			TokenHash: models.NewToken(models.AgentTokenPrefix).Hash, AllServers: true}
		return tx.CreateAgent(&agent)
	})
	return agent, err
}

// MayCall says why the proxy would not let the actor's own agents through to a server.
func (s *Service) MayCall(ctx context.Context, actor core.Actor, server models.Server) error {
	serverGroups, err := core.Read(ctx, s.store, actor).ServerGroups()
	if err != nil {
		return fmt.Errorf("list server groups: %w", err)
	}
	if !slices.Contains(serverGroups.ClosedTo(actor.Member.Groups), server.ID) {
		return nil
	}
	groups := strings.Join(serverGroups[server.ID], ", ")
	return &core.Error{
		Kind:    core.Forbidden,
		Message: server.Name + " is restricted to the members of " + groups + ". An admin sets groups in the team's settings.",
	}
}
