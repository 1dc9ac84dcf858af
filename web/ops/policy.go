package ops

import (
	"context"
	"errors"
	"fmt"

	"toolgate/models"
	"toolgate/proxy/policy"
)

// Publication is a document on its way to becoming a policy's next version.
type Publication struct {
	Source []byte
	Note   string
	// BasedOn is the version that the author started from, or 0 to overwrite any.
	BasedOn int64
}

// Published is the version that is now in force.
type Published struct {
	Version int64
	Notices []policy.Problem
}

// ServerPolicy gives a server's default policy.
func (s *Service) ServerPolicy(ctx context.Context, actor Actor, slug string) (models.Policy, error) {
	server, err := s.Server(ctx, actor, slug)
	if err != nil {
		return models.Policy{}, err
	}
	return s.read(ctx, actor).Policy(server.ID, models.DefaultPolicy)
}

// PolicyVersion gives a document as it was published.
func (s *Service) PolicyVersion(ctx context.Context, actor Actor, policyID string, version int64) (models.PolicyVersion, error) {
	return s.read(ctx, actor).PolicyVersion(policyID, version)
}

// Rules compiles a server's default policy with the team's baseline.
func (s *Service) Rules(ctx context.Context, actor Actor, serverID string) (policy.Rules, models.PolicyVersions, error) {
	store := s.read(ctx, actor)
	own, err := store.Policy(serverID, models.DefaultPolicy)
	if err != nil {
		return policy.Rules{}, models.PolicyVersions{}, err
	}
	return rulesOf(store, own)
}

func rulesOf(store *models.TeamStore, own models.Policy) (rules policy.Rules, versions models.PolicyVersions, err error) {
	baseline, err := store.Policy("", models.DefaultPolicy)
	if err == nil {
		rules.Baseline, err = policy.Compile(baseline.Text)
	}
	if err == nil || errors.Is(err, models.ErrNotFound) {
		rules.Policy, err = policy.Compile(own.Text)
	}
	return rules, models.PolicyVersions{OwnID: own.ID, OwnVersion: own.Version, BaselineID: baseline.ID, BaselineVersion: baseline.Version}, err
}

// PublishPolicy checks a document and makes it a server's default policy. If it
// is refused, the published one stays in force.
func (s *Service) PublishPolicy(ctx context.Context, actor Actor, slug string, publication Publication) (published Published, err error) {
	err = s.changeServer(ctx, actor, models.EditPolicies, slug, func(tx *models.TeamTx, server models.Server) (event models.AdminEvent, err error) {
		published, event, err = s.publish(tx, actor, server, publication)
		return event, err
	})
	return published, err
}

// editPolicy publishes a small change to a server's default policy, made under
// the team's lock so that it cannot undo anyone else's.
func (s *Service) editPolicy(tx *models.TeamTx, actor Actor, server models.Server, note string, edit func(text string) (string, error)) (event models.AdminEvent, err error) {
	current, err := tx.Policy(server.ID, models.DefaultPolicy)
	if err != nil {
		return event, err
	}
	text, err := edit(current.Text)
	if err != nil {
		return event, invalidPolicy(err)
	}
	_, event, err = s.publish(tx, actor, server, Publication{Source: []byte(text), Note: note})
	return event, err
}

func (s *Service) publish(tx *models.TeamTx, actor Actor, server models.Server, publication Publication) (published Published, event models.AdminEvent, err error) {
	current, err := tx.Policy(server.ID, models.DefaultPolicy)
	if err != nil {
		return published, event, err
	}
	if publication.BasedOn != 0 && publication.BasedOn != current.Version {
		return published, event, &Error{Kind: Conflict, Message: fmt.Sprintf("Version %d was published while you were editing version %d.", current.Version, publication.BasedOn)}
	}
	tools, err := tx.Tools(server.ID)
	if err != nil {
		return published, event, err
	}
	known := make([]policy.Tool, len(tools))
	for i, tool := range tools {
		known[i] = tool.ForPolicy()
		known[i].InputSchema = tool.Parsed().InputSchema
	}
	loaded, err := policy.Load(publication.Source, policy.Options{Current: current.Text, Tools: known, Now: tx.Now, MaxSize: s.PolicyBytes})
	if err != nil {
		return published, event, invalidPolicy(err)
	}
	if published = (Published{Version: current.Version, Notices: loaded.Notices}); loaded.Text == current.Text {
		return published, event, nil
	}
	next, err := tx.PublishPolicy(server.ID, models.DefaultPolicy, loaded.Text, actor.Member.Email, publication.Note)
	published.Version = next.Version
	return published, models.AdminEvent{Action: "policy.publish", Subject: server.Slug,
		Before: fmt.Sprintf("version %d", current.Version), After: fmt.Sprintf("version %d %s", next.Version, publication.Note)}, err
}

func invalidPolicy(err error) error {
	problems, _ := errors.AsType[policy.Problems](err)
	message := "The policy was not published: " + err.Error()
	if len(problems) > 0 {
		message = fmt.Sprintf("The policy was not published. Line %d: %s", problems[0].Line, problems[0].Message)
	}
	return &Error{Kind: Invalid, Message: message, Problems: problems}
}
