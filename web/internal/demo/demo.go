// Package demo plays a scripted agent's session against the sample servers. The calls go through the
// real proxy under a policy of their own, so the demo changes nothing for the team's other agents.
package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"toolgate/models"
	"toolgate/proxy"
	"toolgate/proxy/policy"
	"toolgate/web/internal/core"
)

const (
	agentName  = "Demo agent (scripted)"
	policyName = "demo-session"
	// maxRecords leaves room for retries.
	maxRecords = 50
)

type samples interface {
	AddSample(ctx context.Context, actor core.Actor) (models.Server, error)
	AddSampleInbox(ctx context.Context, actor core.Actor) (models.Server, error)
}

type gateway interface {
	Try(ctx context.Context, trial proxy.Trial) (proxy.TrialResult, error)
}

// Service plays the demo and reads its results.
type Service struct {
	store   *models.Store
	samples samples
	gateway gateway
}

// New returns a Service.
func New(store *models.Store, samples samples, gateway gateway) *Service {
	return &Service{store: store, samples: samples, gateway: gateway}
}

// Play registers the sample servers if need be, and runs the script as a new agent. The agent of
// an earlier run is revoked, so that limits and guards start afresh.
func (s *Service) Play(ctx context.Context, actor core.Actor) error {
	shop, err := s.samples.AddSample(ctx, actor)
	if err != nil {
		return err
	}
	inbox, err := s.samples.AddSampleInbox(ctx, actor)
	if err != nil {
		return err
	}
	agent := models.Agent{
		Kind:      models.DemoAgent,
		Name:      agentName,
		TokenHash: models.NewToken(models.AgentTokenPrefix).Hash,
		TokenHint: "no token",
		ServerIDs: []string{shop.ID, inbox.ID},
	}
	err = core.Change(ctx, s.store, actor, models.ManageServers, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		if err := replaceAgent(tx, &agent); err != nil {
			return event, err
		}
		if err := assignPolicy(tx, actor, agent, shop, shopPolicy); err != nil {
			return event, err
		}
		if err := assignPolicy(tx, actor, agent, inbox, inboxPolicy); err != nil {
			return event, err
		}
		after := "a new agent with the policy " + policyName + " on " + shop.Slug + " and " + inbox.Slug
		return models.AdminEvent{Action: "demo.play", Subject: agentName, After: after}, nil
	})
	if err != nil {
		return err
	}
	for _, next := range script {
		server := shop
		if next.inbox {
			server = inbox
		}
		if err := s.call(ctx, actor, agent.ID, server.Slug, next); err != nil {
			return err
		}
	}
	return nil
}

func currentAgent(store *models.TeamStore) (models.Agent, error) {
	agents, err := store.Agents()
	if err != nil {
		return models.Agent{}, fmt.Errorf("list agents: %w", err)
	}
	at := slices.IndexFunc(agents, func(agent models.Agent) bool { return agent.Kind == models.DemoAgent })
	if at < 0 {
		return models.Agent{}, models.ErrNotFound
	}
	return agents[at], nil
}

func replaceAgent(tx *models.TeamTx, agent *models.Agent) error {
	earlier, err := currentAgent(&tx.TeamStore)
	if err == nil {
		err = revoke(tx, earlier)
	}
	if err != nil && !errors.Is(err, models.ErrNotFound) {
		return err
	}
	if err := tx.CreateAgent(agent); err != nil {
		return fmt.Errorf("create agent: %w", err)
	}
	return nil
}

func revoke(tx *models.TeamTx, agent models.Agent) error {
	if err := tx.VoidApprovals(agent.ID, "", "The demo was played again."); err != nil {
		return fmt.Errorf("void approvals: %w", err)
	}
	agent.Revoked = models.At(tx.Now)
	if err := tx.UpdateAgent(&agent); err != nil {
		return fmt.Errorf("revoke agent: %w", err)
	}
	return nil
}

// assignPolicy keeps a policy that is there already, with whatever the user has changed in it.
func assignPolicy(tx *models.TeamTx, actor core.Actor, agent models.Agent, server models.Server, text string) error {
	named, err := tx.Policy(server.ID, policyName)
	if errors.Is(err, models.ErrNotFound) {
		named, err = tx.PublishPolicy(server.ID, policyName, text, actor.Member.Email, "Created for the demo")
	}
	if err != nil {
		return fmt.Errorf("publish policy: %w", err)
	}
	if err := tx.AssignPolicy(models.PolicyAssignment{ServerID: server.ID, PolicyID: named.ID, AgentID: agent.ID}); err != nil {
		return fmt.Errorf("assign policy: %w", err)
	}
	return nil
}

func (s *Service) call(ctx context.Context, actor core.Actor, agentID, slug string, next line) error {
	_, err := s.gateway.Try(ctx, proxy.Trial{
		TeamID:    actor.Team.ID,
		TeamSlug:  actor.Team.Slug,
		AgentID:   agentID,
		Server:    slug,
		Tool:      next.tool,
		Arguments: []byte(next.arguments),
		Address:   actor.Address,
		BaseURL:   actor.BaseURL,
	})
	if err != nil {
		return fmt.Errorf("call %s: %w", next.tool, err)
	}
	return nil
}

// Step is a call that the agent made, as the audit log has it.
type Step struct {
	Story  string
	Record models.Record
	// Approval is the present status of the request that the call raised, if it raised one.
	Approval models.ApprovalStatus

	line line
}

// Session returns the calls of the latest run, oldest first. There are none before the first.
func (s *Service) Session(ctx context.Context, actor core.Actor) ([]Step, error) {
	if err := actor.Require(models.SeeAllCalls); err != nil {
		return nil, err
	}
	store := core.Read(ctx, s.store, actor)
	agent, err := currentAgent(store)
	if err != nil {
		return nil, core.IfMissing(err, nil)
	}
	records, err := store.Records(models.RecordFilter{AgentID: agent.ID, OldestFirst: true, Limit: maxRecords})
	if err != nil {
		return nil, fmt.Errorf("list records: %w", err)
	}
	var steps []Step
	rest := script
	for _, record := range records {
		step := Step{Story: "It makes the approved call again.", Record: record}
		step.Record.SetReason(record.ReasonWithoutValues())
		if at := slices.IndexFunc(rest, func(next line) bool { return next.tool == record.Tool }); at >= 0 {
			step.line = rest[at]
			step.Story = rest[at].story
			rest = rest[at+1:]
		}
		if step.Approval, err = s.approvalStatus(store, record); err != nil {
			return nil, err
		}
		steps = append(steps, step)
	}
	return steps, nil
}

func (s *Service) approvalStatus(store *models.TeamStore, record models.Record) (models.ApprovalStatus, error) {
	if record.Verdict != policy.RequireApproval.String() || record.ApprovalID == "" {
		return "", nil
	}
	approval, err := store.Approval(record.ApprovalID)
	if errors.Is(err, models.ErrNotFound) {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("load approval: %w", err)
	}
	return approval.StatusAt(s.store.Now()), nil
}

// Retry repeats the calls that have been approved, as a real agent would, and returns how many there were.
func (s *Service) Retry(ctx context.Context, actor core.Actor) (int, error) {
	if err := actor.Require(models.ManageServers); err != nil {
		return 0, err
	}
	steps, err := s.Session(ctx, actor)
	if err != nil {
		return 0, err
	}
	steps = slices.DeleteFunc(steps, func(step Step) bool { return step.Approval != models.Approved || step.line.tool == "" })
	for _, step := range steps {
		if err := s.call(ctx, actor, step.Record.AgentID, step.Record.Server, step.line); err != nil {
			return 0, err
		}
	}
	return len(steps), nil
}
