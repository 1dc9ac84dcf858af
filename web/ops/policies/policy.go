package policies

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"toolgate/models"
	"toolgate/models/ledger"
	"toolgate/proxy/policy"
	"toolgate/proxy/policy/textdiff"
	"toolgate/web/internal/core"
)

// emptyBaseline is the text of a baseline that was never published.
const emptyBaseline = `# The baseline applies to every server, on top of its own policy. It can only add restrictions.
version: "1"
default: allow   # leaves each server's own verdicts as they are
tools: {}
`

// PolicyRef names a policy. Without a Server it is the team's baseline, and
// without a Name the server's default.
type PolicyRef struct{ Server, Name string }

// LivePolicy is a policy as it is in force. A baseline has the zero Server, and
// until it is first published, no ID and version 0.
type LivePolicy struct {
	models.Policy
	Server models.Server
}

// IsBaseline reports whether this is the team's baseline.
func (p LivePolicy) IsBaseline() bool { return p.ServerID == "" }

// Ref returns the policy's name.
func (p LivePolicy) Ref() PolicyRef { return PolicyRef{p.Server.Slug, p.Name} }

// Permission returns what it takes to change the policy.
func (p PolicyRef) Permission() models.Permission {
	if p.Server == "" {
		return models.ManageTeam
	}
	return models.EditPolicies
}

// String formats the name for the admin log.
func (p PolicyRef) String() string {
	if p.Name == "" || p.Name == models.DefaultPolicy {
		return cmp.Or(p.Server, "baseline")
	}
	return p.Server + "/" + p.Name
}

// Policy finds a policy.
func (s *Service) Policy(ctx context.Context, actor core.Actor, ref PolicyRef) (LivePolicy, error) {
	return livePolicy(core.Read(ctx, s.store, actor), ref)
}

func livePolicy(store *models.TeamStore, ref PolicyRef) (live LivePolicy, err error) {
	if ref.Server != "" {
		if live.Server, err = store.ServerBySlug(ref.Server); err != nil {
			return live, fmt.Errorf("load server: %w", err)
		}
	}
	live.Policy, err = store.Policy(live.Server.ID, cmp.Or(ref.Name, models.DefaultPolicy))
	if ref.Server == "" && errors.Is(err, models.ErrNotFound) {
		return LivePolicy{Policy: models.Policy{Name: models.DefaultPolicy, Text: emptyBaseline}}, nil
	}
	return live, err
}

// policyToChange also checks the actor's role.
func (s *Service) policyToChange(ctx context.Context, actor core.Actor, ref PolicyRef) (LivePolicy, error) {
	live, err := s.Policy(ctx, actor, ref)
	if err != nil {
		return live, err
	}
	if err := actor.Require(ref.Permission()); err != nil {
		return live, err
	}
	return live, nil
}

// Rules compiles a server's default policy with the team's baseline.
func (s *Service) Rules(ctx context.Context, actor core.Actor, serverID string) (policy.Rules, ledger.PolicyVersions, error) {
	store := core.Read(ctx, s.store, actor)
	own, err := store.Policy(serverID, models.DefaultPolicy)
	if err != nil {
		return policy.Rules{}, ledger.PolicyVersions{}, fmt.Errorf("load policy: %w", err)
	}
	return rulesOf(store, own)
}

func rulesOf(store *models.TeamStore, own models.Policy) (policy.Rules, ledger.PolicyVersions, error) {
	baseline, err := compileBaseline(store)
	if err != nil {
		return policy.Rules{}, ledger.PolicyVersions{}, err
	}
	return baseline.under(own)
}

// compiledBaseline is the zero value for a team that has none.
type compiledBaseline struct {
	stored   models.Policy
	compiled *policy.Policy
}

func compileBaseline(store *models.TeamStore) (baseline compiledBaseline, err error) {
	baseline.stored, err = store.Policy("", models.DefaultPolicy)
	if errors.Is(err, models.ErrNotFound) {
		return compiledBaseline{}, nil
	}
	if err != nil {
		return baseline, fmt.Errorf("load baseline: %w", err)
	}
	if baseline.compiled, err = policy.Compile(baseline.stored.Text); err != nil {
		return baseline, fmt.Errorf("compile baseline: %w", err)
	}
	return baseline, nil
}

// under compiles a server's policy, and puts the baseline beneath it.
func (b compiledBaseline) under(own models.Policy) (rules policy.Rules, versions ledger.PolicyVersions, err error) {
	versions = ledger.PolicyVersions{OwnID: own.ID, OwnVersion: own.Version, BaselineID: b.stored.ID, BaselineVersion: b.stored.Version}
	rules.Baseline = b.compiled
	if rules.Policy, err = policy.Compile(own.Text); err != nil {
		return rules, versions, fmt.Errorf("compile policy: %w", err)
	}
	return rules, versions, nil
}

// CheckPolicy reads a document as publishing would, and stores nothing.
func (s *Service) CheckPolicy(ctx context.Context, actor core.Actor, live LivePolicy, source []byte) (*policy.Loaded, error) {
	store := core.Read(ctx, s.store, actor)
	members, err := store.Members()
	if err != nil {
		return nil, fmt.Errorf("list members: %w", err)
	}
	options := policy.Options{Approvers: approvingGroups(members)}
	// Only the notices for conditions and budgets need the definitions, which can be large.
	list := store.ToolSummaries
	if compiled, _ := policy.Compile(string(source)); compiled == nil || compiled.ReadsArguments() {
		list = store.Tools
	}
	tools, err := toolsUnder(store, live, list)
	if err != nil {
		return nil, err
	}
	if live.IsBaseline() {
		options.BaselineTools = forPolicy(tools)
	} else {
		options.Tools = forPolicy(tools)
	}
	return s.loadWith(options, live, source)
}

// load is CheckPolicy for callers that need no notices. It takes a server's tools from list, if there is one.
func (s *Service) load(live LivePolicy, source []byte, list func(serverID string) ([]models.Tool, error)) (*policy.Loaded, error) {
	var options policy.Options
	if !live.IsBaseline() && list != nil {
		tools, err := list(live.ServerID)
		if err != nil {
			return nil, err
		}
		options.Tools = forPolicy(tools)
	}
	return s.loadWith(options, live, source)
}

func (s *Service) loadWith(options policy.Options, live LivePolicy, source []byte) (*policy.Loaded, error) {
	options.Current = live.Text
	options.Baseline = live.IsBaseline()
	options.Now = s.store.Now()
	options.MaxSize = s.maxBytes()
	var unmerged policy.Problems
	for _, line := range textdiff.ConflictLines(string(source)) {
		unmerged = append(unmerged, policy.Problem{Line: line, Column: 1,
			Message: "two people changed these lines; keep what you want of each, and remove the <<<<<<<, ======= and >>>>>>> lines"})
	}
	if len(unmerged) > 0 {
		return nil, invalidPolicy(unmerged)
	}
	loaded, err := policy.Load(source, options)
	if err != nil {
		return nil, invalidPolicy(err)
	}
	return loaded, nil
}

func invalidPolicy(err error) error {
	problems, _ := errors.AsType[policy.Problems](err)
	message := "The current policy is unchanged: " + err.Error() + "."
	if len(problems) > 0 {
		message = fmt.Sprintf("The current policy is unchanged. Line %d: %s", problems[0].Line, problems[0].Message)
	}
	return &core.Error{Kind: core.Invalid, Message: message, Problems: problems}
}

// approvingGroups lists the groups in which someone may approve. It is never nil.
func approvingGroups(members []models.Member) []string {
	groups := []string{}
	for _, member := range members {
		if member.Can(models.Approve) {
			groups = append(groups, member.Groups...)
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

// forPolicy returns what a policy may know of tools, with the input schemas of those whose definitions were read.
func forPolicy(tools []models.Tool) []policy.Tool {
	described := make([]policy.Tool, len(tools))
	for i := range tools {
		described[i] = tools[i].ForPolicy()
		if tools[i].Definition != "" {
			described[i].InputSchema = tools[i].Parsed().InputSchema
		}
	}
	return described
}
