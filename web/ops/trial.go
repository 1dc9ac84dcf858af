package ops

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"toolgate/models"
	"toolgate/proxy"
	"toolgate/proxy/wire"
)

const dashboardAgentName = "Try it"

// TryTool calls a tool as the actor's own dashboard agent, through the same gate as any client.
func (s *Service) TryTool(ctx context.Context, actor Actor, id string, arguments []byte) (proxy.TrialResult, error) {
	tool, server, err := s.Tool(ctx, actor, id)
	if err := cmp.Or(actor.need(models.OwnAgents), err, s.mayCall(ctx, actor, server)); err != nil {
		return proxy.TrialResult{}, err
	}
	if arguments = bytes.TrimSpace(arguments); len(arguments) == 0 {
		arguments = []byte("{}")
	}
	// The request around the arguments adds two levels.
	if err := wire.CheckJSON(arguments, s.proxy.Limits.JSONDepth-2); err != nil {
		return proxy.TrialResult{}, Invalidf("arguments", "The arguments are not valid JSON: %v.", err)
	}
	if arguments[0] != '{' {
		return proxy.TrialResult{}, Invalidf("arguments", `The arguments must be a JSON object, such as {"id": 1}.`)
	}
	agent, err := s.dashboardAgent(ctx, actor)
	if err != nil {
		return proxy.TrialResult{}, err
	}
	result, err := s.proxy.Try(ctx, proxy.Trial{TeamID: actor.Team.ID, TeamSlug: actor.Team.Slug, AgentID: agent.ID,
		Server: server.Slug, Tool: tool.Name, Arguments: arguments, Address: actor.Address, BaseURL: actor.BaseURL})
	s.ledger.Flush(ctx, actor.Team.ID)
	return result, err
}

func (s *Service) dashboardAgent(ctx context.Context, actor Actor) (models.Agent, error) {
	agent, err := s.read(ctx, actor).DashboardAgent(actor.Member.ID)
	if !errors.Is(err, models.ErrNotFound) {
		return agent, err
	}
	err = s.store.Write(ctx, actor.Team.ID, func(tx *models.TeamTx) (err error) {
		if agent, err = tx.DashboardAgent(actor.Member.ID); !errors.Is(err, models.ErrNotFound) {
			return err
		}
		agent = models.Agent{MemberID: actor.Member.ID, Kind: models.DashboardAgent, Name: dashboardAgentName,
			TokenHash: models.NewToken(models.AgentTokenPrefix).Hash, AllServers: true}
		return tx.CreateAgent(&agent)
	})
	return agent, err
}
