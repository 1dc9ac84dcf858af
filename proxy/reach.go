package proxy

import (
	"toolgate/models"
	"toolgate/proxy/upstream"
	"toolgate/proxy/upstream/oauth"
)

// ConnectionPath returns the dashboard page on which a server is connected.
func ConnectionPath(teamSlug, serverSlug string) string {
	return "/t/" + teamSlug + "/servers/" + serverSlug + "/connection"
}

// way is a server as one member reaches it, or as everyone does for the member "".
type way struct{ serverID, memberID string }

// wayTo says whose connection to a server the visit's agent uses.
func (v *visit) wayTo(target *server) way {
	return way{target.ID, target.Holder(v.agent.MemberID)}
}

// targetsOf returns the ways into a server by member. It is nil if the endpoint cannot be read.
func (p *Proxy) targetsOf(stored models.Server, connections []models.Connection) (map[string]*upstream.Target, error) {
	endpoint, err := p.Store.Endpoint(stored)
	if err != nil {
		return nil, err
	}
	bare, err := upstream.NewTarget(stored.TeamID, stored.Transport, endpoint)
	if err != nil {
		return nil, err
	}
	if !stored.NeedsConnection() {
		return map[string]*upstream.Target{"": bare}, nil
	}
	targets := map[string]*upstream.Target{}
	for _, connection := range connections {
		switch {
		case connection.ServerID != stored.ID, stored.Personal != (connection.MemberID != ""):
		case stored.Transport == models.Connector:
			targets[connection.MemberID] = bare.Through(connection.ID)
		default:
			targets[connection.MemberID] = bare.Authorized(connection.ID, oauth.New(p.Store, p.Upstream).Bearer(connection))
		}
	}
	return targets, nil
}

// reachedBy returns the server as a member's agent reaches it, or as the team's own
// agents do for "". Nobody ever gets another member's connection.
func (s *server) reachedBy(memberID string) (*upstream.Target, error) {
	if target := s.targets[s.Holder(memberID)]; target != nil {
		return target, nil
	}
	failure := &upstream.Failure{Cause: upstream.Disconnected, What: "is not connected yet", NeverSent: true, Reconnect: true}
	switch {
	case s.targets == nil:
		return nil, errSealedEndpoint
	case s.Personal && memberID == "":
		failure.What = "is reached through each member's own connection, and this agent belongs to no member"
		failure.Reconnect = false
	case s.Personal:
		failure.What = "is reached through each member's own connection, and this agent's member has none yet"
	}
	return nil, failure
}

// reach returns the server as the visit's agent reaches it.
func (v *visit) reach(target *server) (*upstream.Target, error) {
	reached, err := target.reachedBy(v.agent.MemberID)
	if err != nil {
		return nil, err
	}
	return reached.For(v.agent.ID), nil
}

// withDirections tells the agent where a person can mend a connection.
func (v *visit) withDirections(target *server, failure *upstream.Failure) *upstream.Failure {
	if !failure.Reconnect {
		return failure
	}
	directed := *failure
	who := "an admin of the team"
	if target.Personal {
		who = "the user"
	}
	directed.What += ". Ask " + who + " to connect it at " + v.baseURL + ConnectionPath(
		v.snapshot.Slug,
		target.Slug,
	) + " and then try again"
	return &directed
}
