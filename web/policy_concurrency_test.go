package web

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/policy"
	"toolgate/proxy/upstream/upstreamtest"
	"toolgate/web/internal/core"
	"toolgate/web/ops/policies"
)

// policiesWithHook returns a second replica's policies, which call hook each time they
// are about to compile a document. That is when they read the size limit.
func (s *testSite) policiesWithHook(hook func()) *policies.Service {
	return policies.New(s.store, s.ops.Audit, func() int {
		hook()
		return s.service.PolicyBytes
	})
}

// policyChange is an operation that compiles a policy and stores it.
type policyChange struct {
	// stored is text that the policy named ref has afterwards.
	stored string
	ref    policies.PolicyRef
	apply  func(service *policies.Service) error
}

func (a author) policyChanges() map[string]policyChange {
	ctx := a.t.Context()
	shop := policies.PolicyRef{Server: "sample-shop"}
	tool := a.tool(shop.Server, "list_orders")
	return map[string]policyChange{
		"set a rule": {"list_orders", shop, func(service *policies.Service) error {
			return service.SetToolRule(ctx, a.actor, tool.ID, policy.ToolRule{Action: "deny"})
		}},
		"hide in review": {"list_orders", shop, func(service *policies.Service) error {
			return service.ReviewTools(ctx, a.actor, []policies.ReviewedTool{{ID: tool.ID}}, false)
		}},
		"create": {"# for bots", policies.PolicyRef{Server: shop.Server, Name: "bots"}, func(service *policies.Service) error {
			_, err := service.CreatePolicy(ctx, a.actor, shop.Server, "bots", []byte("default: deny # for bots\n"))
			return err
		}},
	}
}

func TestAnotherTeamCanWriteWhileAPolicyCompiles(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t))
	other := a.member("other@example.com", "other")
	for name, change := range a.policyChanges() {
		compiled := false
		service := a.policiesWithHook(func() {
			compiled = true
			// The deadline only ends a deadlock: SQLite has one writer.
			ctx, stop := context.WithTimeout(t.Context(), 20*time.Second)
			defer stop()
			if err := a.store.Write(ctx, other.actor.Team.ID, func(*models.TeamTx) error { return nil }); err != nil {
				t.Errorf("%s: another team could not write: %v", name, err)
			}
		})
		must(t, change.apply(service))
		live, err := service.Policy(t.Context(), a.actor, change.ref)
		must(t, err)
		if !compiled || !strings.Contains(live.Text, change.stored) {
			t.Errorf("%s: compiled %t, and stored %s", name, compiled, live.Text)
		}
	}
}

func TestAnEditKeepsWhatWasPublishedWhileItCompiled(t *testing.T) {
	for _, name := range []string{"set a rule", "hide in review"} {
		t.Run(name, func(t *testing.T) {
			storetest.Each(t, func(t *testing.T, config models.Config) {
				a := newAuthor(t, config)
				service := a.policiesWithHook(sync.OnceFunc(func() {
					a.api("PUT /servers/sample-shop/policy", "default: allow # published meanwhile\n").is(http.StatusOK)
				}))
				must(t, a.policyChanges()[name].apply(service))
				a.api("GET /servers/sample-shop/policy", "").has("# published meanwhile", "list_orders")
			})
		})
	}
}

func TestAnEditIsCheckedAgainIfAToolChangedWhileItCompiled(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t))
	const text = "default: deny\ncategories: {read: {action: allow}}\ntests:\n  - {tool: list_products, expect: allow}\n"
	a.api("PUT /servers/sample-shop/policy", text).is(http.StatusOK)
	reclassify := "PUT /tools/" + a.tool("sample-shop", "list_products").ID + "/category"
	service := a.policiesWithHook(sync.OnceFunc(func() {
		a.api(reclassify, `{"category":"write","note":"It logs."}`).is(http.StatusNoContent)
	}))

	refusal := core.Public(a.policyChanges()["set a rule"].apply(service))

	if refusal == nil || len(refusal.Problems) == 0 {
		t.Errorf("the policy's test fails under the new category, but the edit returned %v", refusal)
	}
	a.api("GET /servers/sample-shop/policy", "").lacks("list_orders")
}

func TestAnEditThatIsAlwaysOvertakenGivesUp(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t))
	published := 0
	service := a.policiesWithHook(func() {
		published++
		a.api("PUT /servers/sample-shop/policy", fmt.Sprintf("default: allow # %d\n", published)).is(http.StatusOK)
	})

	refusal := core.Public(a.policyChanges()["set a rule"].apply(service))

	if refusal == nil || refusal.Kind != core.Conflict {
		t.Errorf("after %d other versions the edit returned %v", published, refusal)
	}
	a.api("GET /servers/sample-shop/policy", "").lacks("list_orders")
}

func TestManyConcurrentEditsOnTwoReplicasAllSucceed(t *testing.T) {
	const edits = 150 // more than one edit may be retried
	storetest.Each(t, func(t *testing.T, config models.Config) {
		v := newSite(t, config).member("owner@example.com", "acme")
		var names, definitions []string
		for i := range edits {
			names = append(names, fmt.Sprintf("get_%03d", i))
			definitions = append(definitions, upstreamtest.Tool(names[i]))
		}
		v.addRecording("remote", "default: allow\n", definitions...)
		replicas := []*policies.Service{v.ops.Policies, v.onReplica(config).ops.Policies}

		var editors errgroup.Group
		for i, name := range names {
			id := v.tool("remote", name).ID
			editors.Go(func() error {
				return replicas[i%2].SetToolRule(t.Context(), v.actor, id, policy.ToolRule{Action: "deny"})
			})
		}
		must(t, editors.Wait())

		v.api("GET /servers/remote/policy", "").has(names...)
	})
}
