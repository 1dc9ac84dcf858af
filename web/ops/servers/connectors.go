package servers

import (
	"context"
	"fmt"

	"toolgate/models"
	"toolgate/proxy/clientconfig"
	"toolgate/proxy/upstream"
	"toolgate/web/internal/core"
)

// maxTypedLaunch keeps a command short enough for the cookie that carries it to its page.
const maxTypedLaunch = 2000

// ConnectorKey is a new connector's token, with the command that uses it. Neither is shown again.
type ConnectorKey struct {
	Token   string `json:"connector_token,omitempty"`
	Command string `json:"connector_command,omitempty" jsonschema:"For a POSIX shell."`
}

func parseLaunch(typed string) (string, error) {
	launch, err := clientconfig.ParseLaunch(typed)
	if err != nil {
		return "", core.Invalidf("command", "%v", err)
	}
	if len(launch.Text) > maxTypedLaunch {
		return "", core.Invalidf("command", "The command is longer than %d bytes. Put it in a script.", maxTypedLaunch)
	}
	return launch.Text, nil
}

func (spec ServerSpec) checkForConnector() error {
	if spec.URL != "" || spec.Headers != nil || spec.OAuth != nil || spec.given() {
		return core.Invalidf("url",
			"A connector's server has no URL, headers or OAuth in Toolgate. Give those to `toolgate connect` with --forward and --header.")
	}
	return nil
}

func putConnector(tx *models.TeamTx, actor core.Actor, server models.Server, token models.Token) (models.Connection, error) {
	connection := models.Connection{ServerID: server.ID, MemberID: server.Holder(actor.Member.ID), MakerID: actor.Member.ID}
	if err := tx.PutConnector(&connection, token); err != nil {
		return models.Connection{}, fmt.Errorf("store connector: %w", err)
	}
	return connection, nil
}

// AddConnector registers a server that will dial in, and makes the first connector's token.
func (s *Service) AddConnector(ctx context.Context, actor core.Actor, spec ServerSpec) (models.Server, ConnectorKey, error) {
	return s.addConnector(ctx, actor, spec, clientconfig.Access{})
}

func (s *Service) addConnector(
	ctx context.Context,
	actor core.Actor,
	spec ServerSpec,
	access clientconfig.Access,
) (models.Server, ConnectorKey, error) {
	if err := actor.Require(models.ManageServers); err != nil {
		return models.Server{}, ConnectorKey{}, err
	}
	name, err := core.CleanName("The server's name", spec.Name)
	if err != nil {
		return models.Server{}, ConnectorKey{}, err
	}
	launch, err := parseLaunch(valueOr(spec.Command, ""))
	if err != nil {
		return models.Server{}, ConnectorKey{}, err
	}
	if err := spec.checkForConnector(); err != nil {
		return models.Server{}, ConnectorKey{}, err
	}
	token := models.NewToken(models.ConnectorTokenPrefix)
	server := models.Server{Name: name, Transport: models.Connector, Personal: valueOr(spec.Personal, false)}
	probe := probeResult{endpoint: models.Endpoint{URL: upstream.ConnectorURL, Launch: launch}, access: access}
	server, err = s.register(ctx, actor, server, probe, func(tx *models.TeamTx, server *models.Server) error {
		_, err := putConnector(tx, actor, *server, token)
		return err
	})
	if err != nil {
		return server, ConnectorKey{}, err
	}
	return server, ConnectorKey{Token: token.Secret, Command: clientconfig.Command(actor.BaseURL, token.Secret, launch)}, nil
}

// NewConnectorToken makes the team's token for a server, or the actor's own for a personal
// one. The connector that had the old token is cut off.
func (s *Service) NewConnectorToken(ctx context.Context, actor core.Actor, slug string) (ConnectorKey, error) {
	server, err := s.Server(ctx, actor, slug)
	if err != nil {
		return ConnectorKey{}, err
	}
	token := models.NewToken(models.ConnectorTokenPrefix)
	replace := func(tx *models.TeamTx, latest models.Server) (event models.AdminEvent, err error) {
		if latest.Transport != models.Connector {
			return event, &core.Error{Kind: core.Conflict, Message: "This server is not reached through a connector."}
		}
		if !sameSettings(s.store, latest, server) {
			return event, errSettingsChanged
		}
		connection, err := putConnector(tx, actor, latest, token)
		if err != nil {
			return event, err
		}
		if err := resetHealth(tx, latest); err != nil {
			return event, err
		}
		after := describeConnection(tx, connection) + ", with the connector token " + token.Hint
		return models.AdminEvent{Action: "connection.add", Subject: slug, After: after}, nil
	}
	if err := core.ChangeServer(ctx, s.store, actor, connectPermission(server), slug, replace); err != nil {
		return ConnectorKey{}, err
	}
	endpoint, _ := s.store.Endpoint(server) // without it the command only lacks its end
	return ConnectorKey{Token: token.Secret, Command: clientconfig.Command(actor.BaseURL, token.Secret, endpoint.Launch)}, nil
}
