package snapshot

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/internal/toolsearch"
	"toolgate/proxy/risk"
)

// changer makes one random change to a team. A change to something that is missing does nothing.
type changer struct {
	*rand.Rand
	tx      *models.TeamTx
	userIDs []string
}

func pick[T any](c changer, items ...T) T { return items[c.IntN(len(items))] }

func withOne[T any](c changer, list func() ([]T, error), change func(T) error) func() error {
	return func() error {
		items, err := list()
		if err != nil || len(items) == 0 {
			return err
		}
		return change(pick(c, items...))
	}
}

func (c changer) word() string      { return pick(c, "sales", "mail", "stock") }
func (c changer) mode() models.Mode { return pick(c, models.Active, models.Paused) }
func (c changer) groups() []string  { return pick(c, []string{}, []string{c.word()}) }
func (c changer) where() models.Endpoint {
	return models.Endpoint{URL: "http://127.0.0.1:1/" + c.word()}
}

func (c changer) ofServers() []func() error {
	tx := c.tx
	server := func(change func(models.Server) error) func() error { return withOne(c, tx.Servers, change) }
	create := func() error {
		transport := pick(c, models.Streamable, models.Connector)
		return tx.CreateServer(&models.Server{Slug: c.word(), Name: c.word(), Transport: transport}, c.where())
	}
	return []func() error{
		create, create,
		func() error {
			return tx.CreateServer(&models.Server{Slug: models.BuiltinSlug, Transport: models.Builtin}, models.Endpoint{})
		},
		server(func(s models.Server) error { return tx.DeleteServer(s.ID) }),
		server(func(s models.Server) error { return tx.SetServerMode(s.ID, c.mode()) }),
		server(func(s models.Server) error { return tx.SetServerGroups(s.ID, c.groups()) }),
		server(func(s models.Server) error { return tx.SetServerProfile(s.ID, models.Profile{Name: c.word()}) }),
		server(func(s models.Server) error {
			s.Name = c.word()
			s.Personal = pick(c, true, false)
			return tx.MoveServer(&s, c.where())
		}),
		server(func(s models.Server) error {
			return withOne(c, tx.Members, func(m models.Member) error {
				connection := models.Connection{ServerID: s.ID, MemberID: s.Holder(m.ID)}
				return tx.PutConnector(&connection, models.Token{Hash: models.NewID("hash")})
			})()
		}),
		withOne(c, tx.Connections, func(connection models.Connection) error { return tx.DeleteConnection(connection.ID) }),
		server(c.listTools), server(c.listTools),
		server(func(s models.Server) error {
			return withOne(c, func() ([]models.Tool, error) { return tx.Tools(s.ID) }, func(tool models.Tool) error {
				tool.Accept()
				tool.OverrideCategory = pick[risk.Category](c, "", "destructive")
				return tx.UpdateTool(&tool)
			})()
		}),
	}
}

func (c changer) listTools(server models.Server) error {
	tool, err := models.ClassifyTool(fmt.Appendf(nil, `{"name":%q,"description":%q}`, pick(c, "get", "put"), pick(c, "Old.", "New.")))
	if err != nil {
		return err
	}
	sync := models.ToolSync{ServerID: server.ID, Seen: []models.Tool{tool}, Complete: true, Trusted: pick(c, true, false), MaxTools: 9}
	_, err = c.tx.SyncTools(sync)
	return err
}

func (c changer) ofCallers() []func() error {
	tx := c.tx
	member := func(change func(models.Member) error) func() error { return withOne(c, tx.Members, change) }
	join := func() error {
		return tx.CreateMember(&models.Member{UserID: pick(c, c.userIDs...), Role: models.Owner})
	}
	create := member(func(m models.Member) error {
		return tx.CreateAgent(&models.Agent{MemberID: pick(c, "", m.ID, m.ID), TokenHash: models.NewID("hash"), AllServers: true})
	})
	return []func() error{
		join, join, create, create,
		member(func(m models.Member) error { return tx.DeleteMember(m.ID) }),
		member(func(m models.Member) error { return tx.EndAccess(m, "They left.") }),
		member(func(m models.Member) error { return tx.SetMemberGroups(m.ID, c.groups()) }),
		member(func(m models.Member) error {
			m.Role = pick(c, models.Owner, models.Owner, models.Viewer)
			m.Suspended = pick[models.Instant](c, 0, 0, 1)
			return tx.UpdateMember(m)
		}),
		withOne(c, tx.Agents, func(a models.Agent) error {
			a.PreviousHash = pick(c, "", a.TokenHash)
			a.TokenHash = models.NewID("hash")
			a.Mode = c.mode()
			a.AllServers = pick(c, true, true, false)
			a.Revoked = pick[models.Instant](c, 0, 0, 1)
			return tx.UpdateAgent(&a)
		}),
		func() error { return tx.SetTeamMode(c.mode()) },
	}
}

func (c changer) ofPolicies() []func() error {
	tx := c.tx
	publish := func(serverID, name string) error {
		_, err := tx.PublishPolicy(serverID, name, "tools: {}\nhide: ["+pick(c, "get", "put", "none")+"]", "", "")
		return err
	}
	named := func(change func(models.Policy) error) func() error {
		return withOne(c, func() ([]models.Policy, error) {
			policies, err := tx.Policies()
			return slices.DeleteFunc(policies, func(p models.Policy) bool { return p.Name == models.DefaultPolicy }), err
		}, change)
	}
	return []func() error{
		func() error { return publish("", models.DefaultPolicy) },
		withOne(c, tx.Servers, func(s models.Server) error { return publish(s.ID, models.DefaultPolicy) }),
		withOne(c, tx.Servers, func(s models.Server) error { return publish(s.ID, "named") }),
		named(func(p models.Policy) error { return tx.DeletePolicy(p.ID) }),
		named(func(p models.Policy) error { return tx.ClearPolicyAssignments(p.ID) }),
		named(func(p models.Policy) error {
			return tx.AssignPolicy(models.PolicyAssignment{ServerID: p.ServerID, PolicyID: p.ID, GroupName: c.word()})
		}),
	}
}

// describe lists all in a snapshot that a call, a list or a search could depend on.
func describe(s *Snapshot) []string {
	lines := []string{fmt.Sprint(s.Mode, s.Approvers, s.ToolBytes, s.WatchesFlow, slices.Sorted(maps.Keys(s.AgentsByID)))}
	for hash, agent := range s.AgentsByHash {
		lines = append(lines, fmt.Sprint(hash, *agent, agent == s.AgentsByID[agent.ID]))
		for _, server := range s.Governed() {
			_, versions := s.RulesFor(agent, server)
			key := ""
			if target, err := server.Routes.For(agent.MemberID); err == nil {
				key = target.Key()
			}
			lines = append(lines, fmt.Sprint(agent.ID, server.ID, versions, key, s.VisibleDigest(agent, server.Slug)))
		}
	}
	for _, server := range s.Governed() {
		scope := toolsearch.Scope{Index: server.SearchIndex(), Visible: slices.Repeat([]bool{true}, len(server.Tools))}
		lines = append(lines, fmt.Sprint(server.Server, toolsearch.Search([]toolsearch.Scope{scope}, "stock", 5)))
		for _, tool := range server.Tools {
			lines = append(lines, fmt.Sprint(server.ID, tool.Name, tool.Fingerprint, tool.Category, tool.Unreviewed, tool.Pinned != nil))
		}
	}
	slices.Sort(lines)
	return lines
}

func TestAfterRandomChangesAReloadAgreesWithAFirstLoad(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		loader := Loader{Store: storetest.Open(t, config), Log: slog.New(slog.DiscardHandler)}
		team, owner, err := loader.Store.CreateAccount(t.Context(), "owner@example.com", "", "Acme", "acme")
		storetest.Must(t, err)
		_, guest, err := loader.Store.CreateAccount(t.Context(), "guest@example.com", "", "Other", "other")
		storetest.Must(t, err)
		c := changer{Rand: rand.New(rand.NewPCG(1, 2)), userIDs: []string{owner.UserID, guest.UserID}}
		current := new(Snapshot)
		for step := range 200 {
			// A replica may miss several changes between two loads.
			for range 1 + c.IntN(3) {
				err := loader.Store.Write(t.Context(), team.ID, func(tx *models.TeamTx) error {
					c.tx = tx
					return pick(c, slices.Concat(c.ofServers(), c.ofCallers(), c.ofPolicies())...)()
				})
				if !errors.Is(err, models.ErrTaken) {
					storetest.Must(t, err)
				}
			}
			// As in the proxy, only a new version causes a reload.
			version, agentsVersion, err := loader.Store.Team(t.Context(), team.ID).Versions()
			storetest.Must(t, err)
			if current.ID == "" || version != current.ConfigVersion || agentsVersion != current.AgentsVersion {
				current, err = loader.Load(t.Context(), team.ID, current)
				storetest.Must(t, err)
			}
			first, err := loader.Load(t.Context(), team.ID, new(Snapshot))
			storetest.Must(t, err)
			got := describe(current)
			if want := describe(first); !slices.Equal(got, want) {
				t.Fatalf("step %d: the reload has\n%s\nwant\n%s", step, strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
		}
	})
}
