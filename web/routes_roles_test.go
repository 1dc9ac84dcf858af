package web

import (
	"fmt"
	"net/http"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/labstack/echo/v4"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/web/api"
	"toolgate/web/ops/accounts"
	"toolgate/web/ops/members"
)

// coreNeeds spells out what each route asks for, apart from the code that enforces
// it. A path is below /t/:team, or with ~ below /api/v1.
func coreNeeds() map[string]models.Permission {
	needs := map[string]models.Permission{}
	declare := func(permission models.Permission, routes ...string) {
		for _, route := range routes {
			method, path, _ := strings.Cut(route, " ")
			if inAPI, found := strings.CutPrefix(path, "~"); found {
				needs[method+" "+api.Prefix+inAPI] = permission
			} else {
				needs[method+" /t/:team"+path] = permission
			}
		}
	}
	declare(models.OwnTeam, "POST /settings/delete", "DELETE ~/team")
	declare(models.ManageTeam, "POST /settings/mode", "POST /settings/keeping", "POST /settings/team", "POST /settings/export",
		"POST /servers/:server/groups", "PUT ~/team/mode", "PATCH ~/team/keeping", "PATCH ~/team", "POST ~/team/export",
		"PUT ~/servers/:server/groups", "POST /settings/invitations", "POST /settings/invitations/:invitation/revoke",
		"GET ~/invitations", "POST ~/invitations", "DELETE ~/invitations/:invitation", "GET /settings/members/:member",
		"POST /settings/members/:member/role", "POST /settings/members/:member/groups", "POST /settings/members/:member/suspend",
		"POST /settings/members/:member/reinstate", "POST /settings/members/:member/remove", "GET ~/members/:member",
		"PUT ~/members/:member/role", "PUT ~/members/:member/groups", "POST ~/members/:member/suspend",
		"POST ~/members/:member/reinstate", "DELETE ~/members/:member", "GET /admin-log", "GET /admin-log/export", "GET ~/admin-log",
		"GET ~/admin-log/export", "GET ~/admin-log/verify", "GET /alerts", "GET /alerts/new", "POST /alerts/new",
		"GET /alerts/channels/:channel", "POST /alerts/channels/:channel", "POST /alerts/channels/:channel/pause",
		"POST /alerts/channels/:channel/test", "POST /alerts/channels/:channel/rotate", "POST /alerts/channels/:channel/retry",
		"POST /alerts/channels/:channel/delete", "POST /alerts/deliveries/:delivery/retry", "GET ~/alerts/channels",
		"POST ~/alerts/channels", "GET ~/alerts/channels/:channel", "PATCH ~/alerts/channels/:channel",
		"DELETE ~/alerts/channels/:channel", "POST ~/alerts/channels/:channel/test", "POST ~/alerts/channels/:channel/rotate",
		"POST ~/alerts/channels/:channel/retry", "GET ~/alerts/deliveries", "POST ~/alerts/deliveries/:delivery/retry")
	declare(models.ManageServers, "GET /servers/new", "GET /servers/new/local", "GET /servers/new/import", "POST /servers",
		"POST /sample", "POST /servers/:server/settings", "POST /servers/:server/mode", "POST /servers/:server/delete",
		"POST /tools/:tool/category", "POST ~/servers", "PATCH ~/servers/:server", "PUT ~/servers/:server/mode",
		"DELETE ~/servers/:server", "PUT ~/tools/:tool/category")
	declare(models.ManageAgents, "POST "+namedPolicyPath+"/holders", "PUT ~/servers/:server/policies/:name/assignments")
	declare(models.EditPolicies, "POST /policies", "POST "+namedPolicyPath+"/delete", "POST /audit/:seq/test",
		"POST /servers/:server/refresh", "POST /review", "POST /tools/:tool/rule", "POST /tools/:tool/recommendation",
		"POST /tools/:tool/pin", "POST ~/servers/:server/policies", "DELETE ~/servers/:server/policies/:name",
		"POST ~/audit/:seq/test", "POST ~/servers/:server/refresh", "POST ~/review/accept", "POST ~/review/hide",
		"PUT ~/tools/:tool/rule", "PUT ~/tools/:tool/pin", "GET ~/servers/:server/policy/suggestion",
		"GET ~/servers/:server/policies/:name/suggestion", "POST ~/review/keep")
	for home, permission := range map[string]models.Permission{
		"/servers/:server/policy":         models.EditPolicies,
		"/servers/:server/policies/:name": models.EditPolicies,
		"/baseline":                       models.ManageTeam,
	} {
		declare(permission, "PUT ~"+home, "POST ~"+home+"/edit", "POST ~"+home+"/review", "POST ~"+home+"/versions/:version/rollback")
		declare(permission, "POST "+home, "POST "+home+"/edit", "POST "+home+"/rule", "POST "+home+"/text", "POST "+home+"/discard",
			"POST "+home+"/catch-up", "POST "+home+"/check", "POST "+home+"/rollback")
	}
	declare(models.EditPolicies, "POST /tools/:tool/stop", "POST /tools/:tool/unhide", "POST ~/tools/:tool/stop",
		"POST ~/tools/:tool/unhide", "POST ~/tools/:tool/recommendation")
	declare(models.ManageAgents, "PATCH ~/servers/:server/policies/:name/assignments")
	declare(models.EditPolicies, "POST "+namedPolicyPath+"/recipes", "POST /servers/:server/policy/recipes")
	declare(models.Approve,
		"POST /approvals/:approval/approve", "POST /approvals/:approval/reject", "POST /grants/:grant/revoke",
		"POST ~/approvals/:approval/approve", "POST ~/approvals/:approval/reject", "DELETE ~/grants/:grant")
	declare(models.OwnAgents, "POST /agents", "POST /agents/:agent/settings", "POST /agents/:agent/mode", "POST /agents/:agent/rotate",
		"POST /agents/:agent/revoke", "POST /tools/:tool/try", "POST ~/agents", "PATCH ~/agents/:agent", "PUT ~/agents/:agent/mode",
		"POST ~/agents/:agent/rotate", "DELETE ~/agents/:agent", "POST ~/tools/:tool/try")
	declare(models.SeeAllCalls,
		"GET /audit/access", "GET /audit/verify", "POST /audit/verify", "GET /audit/export",
		"GET ~/grants", "GET ~/access/export", "GET ~/audit/verify", "GET ~/overview", "GET ~/audit/export")
	return needs
}

// mayUse is what the declarations say of a role and a route.
func mayUse(role models.Role, route *echo.Route) bool {
	if strings.HasSuffix(route.Path, "/audit/export") && !role.Can(models.SeeArguments) {
		return false // the one route that takes two permissions
	}
	for _, part := range areas {
		if permission, declared := part.needs[route.Method+" "+route.Path]; declared {
			return role.Can(permission)
		}
	}
	return true
}

// victimAs makes a team in which the victim, who made all that is in it, now has this role.
func victimAs(s *testSite, role models.Role) victim {
	s.clock.Advance(time.Hour) // past the throttles
	v := furnish(s.member(models.NewID(canary)+"@example.com", canary))
	v.api("PATCH /team", `{"self_approval":true}`).is(http.StatusOK)
	v.addMember(models.Owner)
	member := v.actor.Member
	member.Role = role
	must(s.t, s.store.Write(s.t.Context(), member.TeamID, func(tx *models.TeamTx) error { return tx.UpdateMember(member) }))
	return v
}

func (v victim) isRefused(role models.Role, routes []*echo.Route) {
	before := v.state()
	for _, route := range routes {
		if mayUse(role, route) {
			continue
		}
		if got := v.try(route.Method, v.fill(route.Path)); got.status != http.StatusForbidden ||
			!strings.Contains(got.body, "role may not") {
			v.t.Errorf("%s %s gave %d, want a refusal by role", route.Method, route.Path, got.status)
		}
	}
	if after := v.state(); !reflect.DeepEqual(before, after) {
		v.t.Errorf("a refused request changed the team:\n%+v\n%+v", before, after)
	}
}

// In the API the victim uses a key that they made as an owner, so this also shows that keys follow their maker.
func TestEveryRoleOnEveryRoute(t *testing.T) {
	for _, role := range models.Roles() {
		t.Run(string(role), func(t *testing.T) {
			t.Parallel()
			s := newFullSite(t, storetest.SQLite(t))
			v := victimAs(s, role)
			routes := s.privateRoutes()
			v.isRefused(role, routes)
			for _, route := range routes {
				// Two routes go by a link's token and no role, and have tests of their own.
				if !mayUse(role, route) ||
					(route.Method == http.MethodPost && (route.Path == accounts.VerifyPath || route.Path == members.InvitationPath)) {
					continue
				}
				got := v.try(route.Method, v.fill(route.Path))
				// An earlier request may have removed the thing, or the victim, and that would prove nothing.
				if got.status == http.StatusNotFound || got.status == http.StatusUnauthorized || got.header.Get("Location") == "/login" ||
					strings.HasPrefix(got.header.Get("Location"), "/login?next=%2F") {
					v = victimAs(s, role)
					got = v.try(route.Method, v.fill(route.Path))
				}
				if got.status == http.StatusForbidden || got.status == http.StatusUnauthorized || got.status == http.StatusNotFound ||
					got.status >= http.StatusInternalServerError {
					t.Errorf("%s %s gave %d, want it allowed", route.Method, route.Path, got.status)
				}
			}
		})
	}
}

var offered = regexp.MustCompile(`(href|action|hx-post)="(/t/[^"?#]+)`)

// Each role follows links from the overview, to one page of each route.
func TestNoLinkOrButtonLeadsToARefusal(t *testing.T) {
	s := newFullSite(t, storetest.SQLite(t))
	for _, role := range models.Roles() {
		v := victimAs(s, role)
		pages := []string{v.path()}
		seen := map[string]bool{}
		for i := 0; i < len(pages); i++ {
			for _, offer := range offered.FindAllStringSubmatch(v.visit(pages[i]).body, -1) {
				method := http.MethodPost
				probe := s.router.NewContext(nil, nil)
				if offer[1] == "href" {
					method = http.MethodGet
				}
				s.router.Router().Find(method, offer[2], probe)
				isFilter := probe.Get(echo.ContextKeyHeaderAllow) != nil
				isOwnPage := strings.HasSuffix(offer[2], v.actor.Member.ID)
				if !isFilter && !isOwnPage && !mayUse(role, &echo.Route{Method: method, Path: probe.Path()}) {
					t.Errorf("%s offers the role %s %s %s", pages[i], role, method, probe.Path())
				}
				if method == http.MethodGet && !seen[probe.Path()] {
					pages = append(pages, offer[2])
					seen[probe.Path()] = true
				}
			}
		}
		if len(pages) < 20 {
			t.Errorf("the role %s reached only %v", role, pages)
		}
	}
}

func TestEveryKeyRoleOnEveryRoute(t *testing.T) {
	s := newFullSite(t, storetest.SQLite(t))
	owner := newVictim(s)
	routes := slices.DeleteFunc(s.privateRoutes(), func(r *echo.Route) bool { return !strings.HasPrefix(r.Path, api.Prefix) })
	for _, role := range models.Roles() {
		owner.key = owner.newKey(fmt.Sprintf(`{"name":"Lesser","role":%q}`, role))
		owner.isRefused(role, routes)
		owner.withOwnKey()
	}
}

func TestEveryDeclaredNeedIsOfARoute(t *testing.T) {
	routes := newFullSite(t, storetest.SQLite(t)).privateRoutes()
	for _, part := range areas {
		for name := range part.needs {
			if !slices.ContainsFunc(routes, func(r *echo.Route) bool { return r.Method+" "+r.Path == name }) {
				t.Errorf("%s is no route", name)
			}
		}
	}
}

// The walk takes the table on trust, so this holds the table to the documentation.
func TestTheDocumentedRolesAreTheEnforcedOnes(t *testing.T) {
	page, err := os.ReadFile("../docs/teams.md")
	must(t, err)
	for _, permission := range models.Permissions() {
		row := "| " + string(permission) + " |"
		for _, role := range models.Roles() {
			row += map[bool]string{true: " yes |", false: " |"}[role.Can(permission)]
		}
		if !strings.Contains(string(page), row+"\n") {
			t.Errorf("docs/teams.md lacks the row\n%s", row)
		}
	}
}
