package teamconfig

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"toolgate/models"
	"toolgate/web/internal/core"
	"toolgate/web/ops/policies"
)

// callsShown is how many calls of each effect a replay names.
const callsShown = 5

// changedPolicy is a policy whose file differs from the text in force.
type changedPolicy struct {
	ref     policies.PolicyRef
	setting policies.Setting
	checked policies.Checked
}

func sortedRefs(texts map[policies.PolicyRef]string) []policies.PolicyRef {
	return slices.SortedFunc(maps.Keys(texts), func(a, b policies.PolicyRef) int {
		return cmp.Or(cmp.Compare(a.Server, b.Server), cmp.Compare(a.Name, b.Name))
	})
}

// findChangedPolicies notes the tools and members that each will meet, once the rest of the push has been applied.
func (p *push) findChangedPolicies(ctx context.Context) error {
	store := p.store.Team(ctx, p.actor.Team.ID)
	members, err := store.Members()
	if err != nil {
		return fmt.Errorf("list members: %w", err)
	}
	stored, err := store.Servers()
	if err != nil {
		return fmt.Errorf("list servers: %w", err)
	}
	toolsBySlug := map[string][]models.Tool{}
	for _, server := range stored {
		if toolsBySlug[server.Slug], err = store.ToolSummaries(server.ID); err != nil {
			return fmt.Errorf("list tools: %w", err)
		}
		// The baseline meets them all.
		toolsBySlug[""] = append(toolsBySlug[""], toolsBySlug[server.Slug]...)
	}
	for _, ref := range sortedRefs(p.wanted.policies) {
		if p.changesPolicy(ref) {
			setting := policies.Setting{Current: p.before.policies[ref], Tools: toolsBySlug[ref.Server], Members: members}
			p.policies = append(p.policies, changedPolicy{ref: ref, setting: setting})
		}
	}
	return nil
}

func (p *push) changesPolicy(ref policies.PolicyRef) bool {
	current, exists := p.before.policies[ref]
	return !exists || current != p.wanted.policies[ref]
}

// checkPolicies can take seconds, so it runs outside any transaction.
func (p *push) checkPolicies(ctx context.Context) {
	for i, changed := range p.policies {
		path := PolicyPath(changed.ref)
		if !p.problems.check(path, ctx.Err()) {
			return
		}
		checked, err := p.ops.Policies.CheckIn(changed.setting, changed.ref, []byte(p.wanted.policies[changed.ref]))
		if !p.problems.check(path, err) {
			continue
		}
		p.policies[i].checked = checked
		for _, notice := range checked.Notices() {
			p.note("%s:%d:%d: %s", path, notice.Line, notice.Column, notice.Message)
		}
	}
}

func (p *push) applyPolicies(ctx context.Context) {
	for _, changed := range p.policies {
		p.problems.check(PolicyPath(changed.ref), p.ops.Policies.PublishChecked(ctx, p.actor, changed.checked, p.request.Note))
	}
	names, err := agentNames(p.store.Team(ctx, p.actor.Team.ID))
	if !p.problems.check("agents", err) {
		return
	}
	agentIDs := map[string]string{}
	for id, name := range names {
		agentIDs[name] = id
		agentIDs[id] = id
	}
	for _, slug := range slices.Sorted(maps.Keys(p.wanted.servers)) {
		p.applyAssignments(ctx, slug, agentIDs)
	}
}

// applyAssignments also deals with the server's named policies that have no file.
func (p *push) applyAssignments(ctx context.Context, slug string, agentIDs map[string]string) {
	path := ServerPath(slug)
	assignments := p.wanted.servers[slug].Assignments
	known := maps.Clone(p.wanted.policies)
	maps.Copy(known, p.before.policies)
	maps.DeleteFunc(known, func(ref policies.PolicyRef, _ string) bool { return ref.Server != slug || ref.Name == "" })
	for _, name := range slices.Sorted(maps.Keys(assignments)) {
		ref := policies.PolicyRef{Server: slug, Name: name}
		_, exists := known[ref]
		if _, filed := p.wanted.policies[ref]; !exists || (!filed && p.request.Delete) {
			p.problems.add(path, "assignments: there is no file policies/%.60s.yaml", name)
		}
	}
	claimed := map[string]string{}
	for _, ref := range sortedRefs(known) {
		_, filed := p.wanted.policies[ref]
		entry, assigned := assignments[ref.Name]
		deleted := !filed && p.leftOver(PolicyPath(ref), "the policy "+ref.String())
		if !filed && !assigned && !deleted {
			continue
		}
		holders := p.holders(ref, entry, agentIDs, claimed)
		if stored := p.before.servers[slug]; stored != nil && !deleted && entry.equals(stored.Assignments[ref.Name]) {
			continue
		}
		_, err := p.ops.Policies.AssignPolicy(ctx, p.actor, ref, holders)
		if p.problems.check(path+": assignments", err) && deleted {
			p.problems.check(PolicyPath(ref), p.ops.Policies.DeletePolicy(ctx, p.actor, ref))
		}
	}
}

func (h holdersEntry) equals(other holdersEntry) bool {
	return slices.Equal(h.Groups, other.Groups) && slices.Equal(h.Agents, other.Agents)
}

// holders finds an entry's agents. claimed holds the policy that each agent and group has been given so far.
func (p *push) holders(ref policies.PolicyRef, entry holdersEntry, agentIDs, claimed map[string]string) models.Holders {
	where := ServerPath(ref.Server) + ": assignments"
	claim := func(key, name string) {
		if other := cmp.Or(claimed[key], ref.Name); other != ref.Name {
			p.problems.add(where, "%.80q has both %s and %s, and can have only one", name, other, ref.Name)
		}
		claimed[key] = ref.Name
	}
	holders := models.Holders{Groups: entry.Groups}
	for _, group := range entry.Groups {
		claim("group "+group, group)
	}
	for _, name := range entry.Agents {
		id, exists := agentIDs[name]
		if !exists {
			// Revoking an agent must not stop every push.
			p.note("%s: the team has no agent %.100q, so it was skipped. A member's agent is written NAME (ADDRESS).", where, name)
			continue
		}
		claim(id, name)
		holders.Agents = append(holders.Agents, id)
	}
	return holders
}

// replay returns what a changed policy would have made of the recorded calls, or nil if it is new or cannot be tried alone.
func (p *push) replay(ctx context.Context, ref policies.PolicyRef) (*policies.Review, error) {
	if _, exists := p.before.policies[ref]; !exists {
		return nil, nil
	}
	live, err := p.ops.Policies.Policy(ctx, p.actor, ref)
	if err != nil {
		return nil, err
	}
	review, err := p.ops.Policies.ReviewPolicy(ctx, p.actor, live, []byte(p.wanted.policies[ref]))
	if refusal := core.Public(err); refusal != nil && len(refusal.Problems) > 0 {
		p.note("%s: no calls were replayed, since its tests pass only with the rest of the push.", PolicyPath(ref))
		return nil, nil
	}
	review.Text = ""
	for i, group := range review.Replay.Groups {
		review.Replay.Groups[i].Calls = group.Calls[:min(len(group.Calls), callsShown)]
	}
	return &review, err
}
