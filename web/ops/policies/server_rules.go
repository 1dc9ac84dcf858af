package policies

import (
	"context"
	"fmt"
	"slices"

	"toolgate/models"
	"toolgate/models/ledger"
	"toolgate/proxy/policy"
	"toolgate/web/internal/core"
)

// ServerRules is a server with its default policy and the baseline, compiled.
type ServerRules struct {
	Server   models.Server
	Rules    policy.Rules
	Versions ledger.PolicyVersions
	// Policies are all of the server's, with the default first.
	Policies models.ServerPolicies
}

// RulesByServer returns that of each server which one of the tools belongs to, by its id.
func (s *Service) RulesByServer(ctx context.Context, actor core.Actor, tools []models.Tool) (map[string]ServerRules, error) {
	store := core.Read(ctx, s.store, actor)
	stored, err := store.Policies()
	if err != nil {
		return nil, fmt.Errorf("list policies: %w", err)
	}
	assignments, err := store.PolicyAssignments()
	if err != nil {
		return nil, fmt.Errorf("list policy assignments: %w", err)
	}
	baseline, err := compileBaseline(store)
	if err != nil {
		return nil, err
	}
	byServer := map[string]ServerRules{}
	for _, tool := range tools {
		if _, known := byServer[tool.ServerID]; known {
			continue
		}
		found := ServerRules{}
		if found.Server, err = store.Server(tool.ServerID); err != nil {
			return nil, fmt.Errorf("load server: %w", err)
		}
		own, err := store.Policy(tool.ServerID, models.DefaultPolicy)
		if err != nil {
			return nil, fmt.Errorf("load policy: %w", err)
		}
		if found.Rules, found.Versions, err = baseline.under(own); err != nil {
			return nil, err
		}
		found.Policies = found.withNamed(stored, assignments)
		byServer[tool.ServerID] = found
	}
	return byServer, nil
}

func (r ServerRules) withNamed(stored []models.Policy, assignments []models.PolicyAssignment) models.ServerPolicies {
	fallback := models.ServerPolicy{Name: models.DefaultPolicy, Rules: r.Rules, Versions: r.Versions, Assigned: true}
	all := models.ServerPolicies{fallback}
	for _, own := range stored {
		if own.ServerID != r.Server.ID || own.Name == models.DefaultPolicy {
			continue
		}
		named := fallback
		named.Name = own.Name
		named.Rules.Policy, _ = policy.Compile(own.Text) // one that cannot be read is nil, which denies
		named.Versions.OwnID = own.ID
		named.Versions.OwnVersion = own.Version
		named.Assigned = slices.ContainsFunc(assignments, func(a models.PolicyAssignment) bool { return a.PolicyID == own.ID })
		all = append(all, named)
	}
	return all
}
