package models

import (
	"context"
	"slices"
	"strings"
	"time"

	"toolgate/models/internal/sqldb"
)

// AgentKind says how an agent came to be.
type AgentKind string

// The kinds of agent.
const (
	TokenAgent AgentKind = "token"
	// DashboardAgent makes a member's "Try it" calls. Nobody ever saw its token.
	DashboardAgent AgentKind = "dashboard"
	// OAuthAgent has a Consent, and is opened by access tokens alone.
	OAuthAgent AgentKind = "oauth"
	// DemoAgent makes the scripted calls of the demo. Nobody ever saw its token.
	DemoAgent AgentKind = "demo"
)

// Agent is a named token that a client presents.
type Agent struct {
	ID     string
	TeamID string
	// MemberID is "" for an agent that belongs to the team, such as a CI bot.
	MemberID  string
	Kind      AgentKind
	Name      string
	TokenHash string
	TokenHint string
	// The token from before a rotation works until PreviousExpires.
	PreviousHash    string
	PreviousExpires Instant
	// Rotated is when the token was last replaced, and TokenUnused says that the new one has not been presented yet.
	Rotated     Instant
	TokenUnused bool
	// URLKey lets the token stand in ?key=, for clients that take only a URL.
	URLKey bool
	// Unattended agents are denied where others would wait for approval.
	Unattended bool
	// ToolSearch gives the agent two tools on the hub, to search and to call, in place of the full list.
	ToolSearch bool
	AllServers bool
	ServerIDs  []string `gorm:"column:server_ids;serializer:json"`
	Mode       Mode
	Expires    Instant
	Revoked    Instant
	LastSeen   Instant
	LastClient string
	Created    Instant
	// Version is the team's AgentsVersion as of the agent's last change.
	Version int64
}

// MayUse reports whether the agent is let through to a server at all.
func (a *Agent) MayUse(serverID string) bool {
	return a.AllServers || slices.Contains(a.ServerIDs, serverID)
}

// Accepts reports whether the token with this hash opens the agent now.
func (a *Agent) Accepts(hash string, now time.Time) bool {
	inGrace := hash == a.PreviousHash && At(now) < a.PreviousExpires
	return a.Revoked == 0 && !a.Expires.Passed(now) && (hash == a.TokenHash || inGrace)
}

// TeamOfToken finds the team whose agent has a token with this hash.
func (s *Store) TeamOfToken(ctx context.Context, hash string) (string, error) {
	agent, err := sqldb.One[Agent](s.db.Reader.WithContext(ctx).Select("team_id").
		Where("(token_hash = ? OR previous_hash = ?) AND revoked = 0", hash, hash))
	return agent.TeamID, err
}

// Agents lists the agents that are not revoked, oldest first.
func (t *TeamStore) Agents() ([]Agent, error) {
	return sqldb.All[Agent](scoped[Agent](t).Where("revoked = 0").Order("created, id"))
}

// AgentsChangedSince lists the agents, revoked or not, that were made or changed after an AgentsVersion.
func (t *TeamStore) AgentsChangedSince(version int64) ([]Agent, error) {
	return sqldb.All[Agent](scoped[Agent](t).Where("version > ?", version))
}

// Agent finds an agent by id, revoked or not.
func (t *TeamStore) Agent(id string) (Agent, error) {
	return sqldb.One[Agent](scoped[Agent](t).Where("id = ?", id))
}

// DashboardAgent finds the agent that makes a member's "Try it" calls.
func (t *TeamStore) DashboardAgent(memberID string) (Agent, error) {
	return sqldb.One[Agent](scoped[Agent](t).Where("member_id = ? AND kind = ? AND revoked = 0", memberID, DashboardAgent))
}

// CreateAgent stores a new agent.
func (tx *TeamTx) CreateAgent(agent *Agent) (err error) {
	agent.ID = NewID("agt")
	agent.TeamID = tx.teamID
	agent.Mode = Active
	agent.Created = At(tx.Now)
	agent.ServerIDs = append([]string{}, agent.ServerIDs...)
	agent.Version, err = tx.nextAgentsVersion()
	if err != nil {
		return err
	}
	return scopedWrite[Agent](tx).Create(agent).Error
}

// CountAgents counts the agents that are not revoked.
func (t *TeamStore) CountAgents() (int64, error) {
	return sqldb.Count(scoped[Agent](t).Where("revoked = 0"))
}

// OthersHaveAgentNamed reports whether a live agent that is not this member's has the name, in any case.
func (t *TeamStore) OthersHaveAgentNamed(memberID, name string) (bool, error) {
	// SQL only narrows the choice, by the characters that every locale folds as Go does.
	var pattern strings.Builder
	for _, c := range strings.ToLower(name) {
		if ('a' <= c && c <= 'z' || '0' <= c && c <= '9') && c != 'i' && c != 'k' && c != 's' {
			pattern.WriteRune(c)
		} else {
			pattern.WriteByte('%')
		}
	}
	var names []string
	err := scoped[Agent](t).Where("revoked = 0 AND member_id <> ? AND lower(name) LIKE ?", memberID, pattern.String()).
		Distinct().Pluck("name", &names).Error
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) }), err
}

// UpdateAgent stores all that can be changed of an agent.
func (tx *TeamTx) UpdateAgent(agent *Agent) (err error) {
	agent.Version, err = tx.nextAgentsVersion()
	if err != nil {
		return err
	}
	agent.ServerIDs = append([]string{}, agent.ServerIDs...)
	return sqldb.RequireRow(configWrite[Agent](tx).Where("id = ?", agent.ID).Select("*").
		Omit("id", "team_id", "last_seen", "last_client").Updates(agent))
}

// ServerSlugs names those of the servers that the agent may use.
func (a *Agent) ServerSlugs(servers []Server) []string {
	slugs := []string{}
	for _, server := range servers {
		if a.MayUse(server.ID) {
			slugs = append(slugs, server.Slug)
		}
	}
	return slugs
}
