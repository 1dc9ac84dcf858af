package main

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/web/ops/policies"
	"toolgate/web/ops/replay"
)

const notesPolicy = "/servers/notes/policy"

// policyTeam is a team with the notes server, and an agent connected to it.
type policyTeam struct {
	team
	agent agentKeys
	call  func(tool, arguments string) string
}

func newPolicyTeam(t *testing.T, args ...string) policyTeam {
	m := start(t, append(args, "--approval-hold", "0s")...).signUp("owner@example.com")
	server := ask[struct {
		ProxyURL string `json:"proxy_url"`
	}](m, http.StatusCreated, "POST /servers",
		fmt.Sprintf(`{"name":"Notes","url":%q,"headers":{"Authorization":"Bearer %s"}}`, newNotesServer(t).url+"/mcp", notesKey))
	agent := m.newAgent("writer")
	session := connect(t, server.ProxyURL, agent.Token)
	return policyTeam{m, agent, func(tool, arguments string) string { return callText(t.Context(), session, tool, arguments) }}
}

func eachPolicyTeam(t *testing.T, test func(*testing.T, policyTeam)) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		test(t, newPolicyTeam(t, "--database-url="+config.DatabaseURL, "--secret-key", "BwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwc="))
	})
}

func (m team) says(want int, route, body string, parts ...string) {
	m.t.Helper()
	contains(m.t, string(m.api(want, route, body)), parts...)
}

func TestNamedPoliciesAndTheBaselineGovernCalls(t *testing.T) {
	eachPolicyTeam(t, func(t *testing.T, m policyTeam) {
		const named = "/servers/notes/policies/ci-bots"
		m.says(201, "POST /servers/notes/policies", `{"name":"CI bots","text":"default: deny"}`, `"name":"ci-bots"`)
		m.says(409, "POST /servers/notes/policies", `{"name":"ci-bots"}`, "already has a policy named ci-bots")
		contains(t, m.call("list_notes", `{}`), "ran list_notes")

		m.says(422, "PUT "+named+"/assignments", `{"agents":["agt_other"]}`, "no agent")
		m.api(200, "PUT "+named+"/assignments", fmt.Sprintf(`{"agents":[%q]}`, m.agent.ID))
		contains(t, m.call("list_notes", `{}`), "Policy violation:")
		m.says(409, "DELETE "+named, "", "agent writer")
		m.says(422, "DELETE /servers/notes/policies/default", "", "Only a named policy")

		m.api(200, "PUT "+named+"/assignments", `{"groups":["bots"]}`)
		contains(t, m.call("list_notes", `{}`), "ran list_notes")
		members := ask[struct{ Members []struct{ ID string } }](m.team, 200, "GET /members", "")
		m.api(http.StatusNoContent, "PUT /members/"+members.Members[0].ID+"/groups", `{"groups":["bots"]}`)
		contains(t, m.call("list_notes", `{}`), "Policy violation:")
		m.says(200, "GET /policies", "", `"groups":["bots"]`)
		m.api(200, "PUT "+named+"/assignments", `{}`)
		m.api(204, "DELETE "+named, "")
		m.api(404, "GET "+named, "")

		const baseline = "tools: {list_notes: {action: deny, reason: Not today.}}"
		m.says(
			200,
			"POST /baseline/review",
			baseline,
			`"tool":"list_notes","category":"read","before":"allow","after":"deny"`,
			`"effect":"denied","count":4,"already":0,"recorded_otherwise":2`,
		)
		m.says(200, "PUT /baseline?base=0", baseline, `"version":1`)
		contains(t, m.call("list_notes", `{}`), "Not today.")
		m.says(200, "GET "+notesPolicy+"/tools", "", `"verdict":"deny","source":"baseline"`)

		stranger := m.signUp("stranger@example.com")
		stranger.api(404, "GET "+notesPolicy+"/versions", "")
		stranger.api(404, "POST /audit/1/test", "")
		stranger.says(200, "GET /baseline/versions", "", `"versions":[]`)
	})
}

func TestHistoryRollbackAndConflicts(t *testing.T) {
	eachPolicyTeam(t, func(t *testing.T, m policyTeam) {
		m.says(200, "PUT "+notesPolicy+"?base=1&note=Lock+down", "default: deny\n", `"version":2`)
		m.says(409, "PUT "+notesPolicy+"?base=1", "default: allow\n", "owner@example.com published version 2")
		m.says(422, "PUT "+notesPolicy, "default: deny\ntols: {}\n", `"line":2`)
		m.says(200, "GET "+notesPolicy+"/versions/2", "", `"note":"Lock down"`, `+default: deny\n`, `-unreviewed: hold`)
		contains(t, m.call("list_notes", `{}`), "Policy violation:")
		m.api(409, "POST "+notesPolicy+"/versions/1/rollback?base=1", "")
		m.api(404, "POST "+notesPolicy+"/versions/9/rollback", "")
		m.says(200, "POST "+notesPolicy+"/versions/1/rollback?base=2", "", `"version":3`)
		contains(t, m.call("list_notes", `{}`), "ran list_notes")

		var won atomic.Int32
		var racers sync.WaitGroup
		for i := range 8 {
			racers.Go(func() {
				remote, _ := newPolicyRemote(m.url, m.key, policyTarget{Server: "notes", Name: "default"})
				if _, err := callAPI[policies.Published](
					remote,
					http.MethodPut,
					"?base=3",
					fmt.Appendf(nil, "description: racer %d", i),
				); err == nil {
					won.Add(1)
				}
			})
		}
		racers.Wait()
		if won.Load() != 1 {
			t.Errorf("%d of the authors who started from one version published", won.Load())
		}
	})
}

func TestReviewSuggestionAndRecordedTests(t *testing.T) {
	eachPolicyTeam(t, func(t *testing.T, m policyTeam) {
		for _, title := range []string{"milk", "secret plan", "[masked]"} {
			contains(t, m.call("create_note", fmt.Sprintf(`{"title":%q}`, title)), "ran create_note")
		}
		contains(t, m.call("delete_note", `{}`), "Approval pending:")
		draft := ask[models.PolicyDraft](m.team, 200, "POST "+notesPolicy+"/edit", `{"edits":[
			{"op":"add_condition","tool":"create_note","argument":"title","operator":"contains","value":"secret","action":"deny"},
			{"op":"set_action","category":"destructive","action":"allow"}]}`)
		contains(t, draft.Text, "# for whatever no rule below covers", `given(args.title) && args.title.contains("secret")`)
		m.says(
			422,
			"POST "+notesPolicy+"/edit",
			`{"edits":[{"op":"add_condition","tool":"create_note","if":"args.","action":"deny"}]}`,
			"Nothing was changed",
		)

		review := ask[policies.Review](m.team, 200, "POST "+notesPolicy+"/review", draft.Text)
		var found []string
		for _, group := range review.Replay.Groups {
			found = append(found, fmt.Sprint(group.Effect, group.Count, group.Calls[0].Seq))
		}
		if want := []string{
			fmt.Sprint(replay.Denied, 1, 2),
			fmt.Sprint(replay.Unknown, 1, 3),
			fmt.Sprint(replay.Unasked, 1, 4),
		}; !slices.Equal(
			found,
			want,
		) {
			t.Errorf("the replay found %v, want %v", found, want)
		}
		if tools := review.Tools; len(tools) != 2 || tools[0].Tool != "delete_note" || !tools[0].Looser || len(tools[1].Added) != 1 {
			t.Errorf("the changed tools are %+v", tools)
		}

		m.says(200, "POST /audit/2/test", "", `"version":2`)
		m.says(200, "POST /audit/2/test", "", `"version":2`)
		m.says(200, "GET "+notesPolicy, "", "secret plan", "expect: allow")
		denying := ask[models.PolicyDraft](
			m.team,
			200,
			"POST "+notesPolicy+"/edit",
			`{"edits":[{"op":"set_action","tool":"create_note","action":"deny"}]}`,
		)
		m.says(422, "PUT "+notesPolicy, denying.Text, "expects allow")

		m.api(200, "PUT "+notesPolicy, ask[policies.Suggestion](m.team, 200, "GET "+notesPolicy+"/suggestion", "").Text)
		contains(t, m.call("create_note", `{}`), "ran create_note")
		contains(t, m.call("list_notes", `{}`), "Policy violation:")
	})
}

func TestThePolicySchemaIsPublic(t *testing.T) {
	response, err := http.Get(start(t).url + "/schema/policy.json")
	must(t, err)
	defer response.Body.Close()
	schema, err := io.ReadAll(response.Body)
	must(t, err)
	contains(t, string(schema), `"title": "Toolgate policy"`)
}
