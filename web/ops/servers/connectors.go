package servers

import (
	"cmp"
	"context"

	"toolgate/models"
	"toolgate/proxy/clientconfig"
	"toolgate/proxy/upstream"
	"toolgate/web/internal/core"
)

// maxTypedLaunch keeps a command short enough for the cookie that carries it to its page.
const maxTypedLaunch = 2000

// ConnectorKey is a new connector's token, with the command that uses it. Neither is given again.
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
		return core.Invalidf(
			"url",
			"A connector's server has no URL, headers or OAuth in Toolgate. Give those to `toolgate connect` with --forward and --header.",
		)
	}
	return nil
}

func putConnector(tx *models.TeamTx, actor core.Actor, server models.Server, token models.Token) (models.Connection, error) {
	connection := models.Connection{ServerID: server.ID, MemberID: server.Holder(actor.Member.ID), MakerID: actor.Member.ID}
	err := tx.PutConnector(&connection, token)
	return connection, err
}

// AddConnector registers a server that will dial in, and makes the first connector's token.
func (s *Service) AddConnector(ctx context.Context, actor core.Actor, spec ServerSpec) (models.Server, ConnectorKey, error) {
	name, badName := core.CleanName("The server's name", spec.Name)
	launch, badCommand := parseLaunch(valueOr(spec.Command, ""))
	if err := cmp.Or(actor.Require(models.ManageServers), badName, badCommand, spec.checkForConnector()); err != nil {
		return models.Server{}, ConnectorKey{}, err
	}
	token := models.NewToken(models.ConnectorTokenPrefix)
	server, err := s.register(
		ctx,
		actor,
		models.Server{Name: name, Transport: models.Connector, Personal: valueOr(spec.Personal, false)},
		approach{
			endpoint: models.Endpoint{URL: upstream.ConnectorURL, Launch: launch},
		},
		func(tx *models.TeamTx, server *models.Server) error {
			_, err := putConnector(tx, actor, *server, token)
			return err
		},
	)
	return server, ConnectorKey{token.Secret, clientconfig.Command(actor.BaseURL, token.Secret, launch)}, err
}

// NewConnectorToken makes the team's token for a server, or the actor's own for a personal
// one. The connector that had the old token is cut off.
func (s *Service) NewConnectorToken(ctx context.Context, actor core.Actor, slug string) (key ConnectorKey, err error) {
	server, err := s.Server(ctx, actor, slug)
	if err != nil {
		return key, err
	}
	err = core.ChangeServer(
		ctx,
		s.store,
		actor,
		toConnect(server),
		slug,
		func(tx *models.TeamTx, latest models.Server) (event models.AdminEvent, err error) {
			if latest.Transport != models.Connector {
				return event, &core.Error{Kind: core.Conflict, Message: "This server is not reached through a connector."}
			}
			if !sameSettings(s.store, latest, server) {
				return event, errTermsChanged
			}
			token := models.NewToken(models.ConnectorTokenPrefix)
			endpoint, _ := s.store.Endpoint(latest) // without it the command only lacks its end
			key = ConnectorKey{token.Secret, clientconfig.Command(actor.BaseURL, token.Secret, endpoint.Launch)}
			connection, err := putConnector(tx, actor, latest, token)
			return models.AdminEvent{
					Action:  "connection.add",
					Subject: slug,
					After:   describeConnection(tx, connection) + ", with the connector token " + token.Hint,
				},
				cmp.Or(
					err,
					resetHealth(tx, latest),
				)
		},
	)
	return key, err
}
