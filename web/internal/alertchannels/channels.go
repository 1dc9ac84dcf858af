package alertchannels

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"toolgate/models"
	"toolgate/proxy/upstream"
	"toolgate/web/internal/core"
	"toolgate/web/ops/alerts"
)

const (
	maxChannels     = 10
	maxChannelURL   = 4096
	oldSecretsGrace = 24 * time.Hour
)

// ChannelSpec is a new channel, or the fields of one to change.
type ChannelSpec struct {
	Name       *string            `json:"name,omitempty"`
	Kind       models.ChannelKind `json:"kind,omitempty" jsonschema:"email, slack or webhook. It cannot be changed."`
	URL        string             `json:"url,omitempty" jsonschema:"For slack and webhook. It is never shown again."`
	Recipients []string           `json:"recipients,omitempty" jsonschema:"For email: addresses of the team's members. At first, your own."`
	Events     []models.Topic     `json:"events,omitempty" jsonschema:"Of approvals, tools, denials, budgets, servers and, for a webhook, records. At first, all but records."`
	Paused     *bool              `json:"paused,omitempty"`
}

// CanMail reports whether the operator has set a mail server.
func (s *Service) CanMail() bool { return s.canMail() }

// AlertChannels lists the team's channels, and how far those that stream records have come.
func (s *Service) AlertChannels(ctx context.Context, actor core.Actor) ([]models.AlertChannel, map[string]models.AlertStream, error) {
	if err := actor.Require(models.ManageTeam); err != nil {
		return nil, nil, err
	}
	store := core.Read(ctx, s.store, actor)
	channels, err := store.AlertChannels()
	if err != nil {
		return nil, nil, fmt.Errorf("list channels: %w", err)
	}
	streams, err := store.AlertStreams()
	if err != nil {
		return nil, nil, fmt.Errorf("list record streams: %w", err)
	}
	byChannel := map[string]models.AlertStream{}
	for _, stream := range streams {
		byChannel[stream.ChannelID] = stream
	}
	return channels, byChannel, nil
}

// AlertChannel finds a channel.
func (s *Service) AlertChannel(ctx context.Context, actor core.Actor, id string) (models.AlertChannel, error) {
	if err := actor.Require(models.ManageTeam); err != nil {
		return models.AlertChannel{}, err
	}
	return core.Read(ctx, s.store, actor).AlertChannel(id)
}

// CreateAlertChannel adds a channel. A webhook's signing secret is returned only here.
func (s *Service) CreateAlertChannel(ctx context.Context, actor core.Actor, spec ChannelSpec) (id, secret string, err error) {
	channel := models.AlertChannel{Kind: spec.Kind, Topics: models.AlertTopics()}
	var target models.AlertTarget
	spec.Name = cmp.Or(spec.Name, new(""))
	err = core.Change(ctx, s.store, actor, models.ManageTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		existing, err := tx.AlertChannels()
		if err != nil {
			return event, fmt.Errorf("list channels: %w", err)
		}
		switch {
		case len(existing) >= maxChannels:
			return event, core.Invalidf("", "A team can have at most %d channels. Remove one first.", maxChannels)
		case spec.Kind == models.EmailChannel && !s.CanMail():
			return event, core.Invalidf("kind", "%s", alerts.NoMailServer)
		case spec.Kind == models.EmailChannel:
			channel.MemberIDs = []string{actor.Member.ID}
		case spec.Kind == models.WebhookChannel:
			target.Secret = alerts.NewSecret()
		case spec.Kind != models.SlackChannel:
			return event, core.Invalidf("kind", "The kind must be email, slack or webhook.")
		}
		if event, err = s.putChannel(tx, actor, &channel, target, spec); err != nil {
			return event, err
		}
		event.Action = "alert_channel.create"
		event.Before = ""
		return event, nil
	})
	if err != nil {
		return "", "", err
	}
	return channel.ID, target.Secret, nil
}

// UpdateAlertChannel changes the fields that the spec sets.
func (s *Service) UpdateAlertChannel(ctx context.Context, actor core.Actor, id string, spec ChannelSpec) error {
	update := func(tx *models.TeamTx, channel models.AlertChannel, target models.AlertTarget) (models.AdminEvent, error) {
		if spec.Kind != "" && spec.Kind != channel.Kind {
			return models.AdminEvent{}, core.Invalidf("kind", "A channel's kind cannot be changed. Add a new channel instead.")
		}
		return s.putChannel(tx, actor, &channel, target, spec)
	}
	return s.changeChannel(ctx, actor, id, update)
}

// RotateAlertSecret replaces a webhook's secret. The old one also signs for a day.
func (s *Service) RotateAlertSecret(ctx context.Context, actor core.Actor, id string) (secret string, err error) {
	secret = alerts.NewSecret()
	rotate := func(tx *models.TeamTx, channel models.AlertChannel, target models.AlertTarget) (event models.AdminEvent, err error) {
		if channel.Kind != models.WebhookChannel {
			return event, core.Invalidf("", "Only a signed webhook has a secret.")
		}
		target.OldSecret = target.Secret
		target.OldExpires = models.At(tx.Now.Add(oldSecretsGrace))
		target.Secret = secret
		if err := tx.PutAlertChannel(&channel, target); err != nil {
			return event, fmt.Errorf("store channel: %w", err)
		}
		return models.AdminEvent{Action: "alert_channel.rotate", Subject: channel.Name}, nil
	}
	if err := s.changeChannel(ctx, actor, id, rotate); err != nil {
		return "", err
	}
	return secret, nil
}

// DeleteAlertChannel removes a channel, with what waits for it and its log.
func (s *Service) DeleteAlertChannel(ctx context.Context, actor core.Actor, id string) error {
	return core.Change(ctx, s.store, actor, models.ManageTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		channel, err := tx.AlertChannel(id)
		if err != nil {
			return event, fmt.Errorf("load channel: %w", err)
		}
		members, err := tx.Members()
		if err != nil {
			return event, fmt.Errorf("list members: %w", err)
		}
		if err := tx.DeleteAlertChannel(id); err != nil {
			return event, fmt.Errorf("delete channel: %w", err)
		}
		return models.AdminEvent{Action: "alert_channel.delete", Subject: channel.Name, Before: describeChannel(channel, members)}, nil
	})
}

func (s *Service) changeChannel(
	ctx context.Context,
	actor core.Actor,
	id string,
	apply func(*models.TeamTx, models.AlertChannel, models.AlertTarget) (models.AdminEvent, error),
) error {
	return core.Change(ctx, s.store, actor, models.ManageTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		channel, err := tx.AlertChannel(id)
		if err != nil {
			return event, fmt.Errorf("load channel: %w", err)
		}
		target, err := s.store.AlertTarget(channel)
		if err != nil {
			return event, fmt.Errorf("unseal the channel's target: %w", err)
		}
		return apply(tx, channel, target)
	})
}

// putChannel checks a spec, and stores the channel with it applied.
func (s *Service) putChannel(
	tx *models.TeamTx,
	actor core.Actor,
	channel *models.AlertChannel,
	target models.AlertTarget,
	spec ChannelSpec,
) (event models.AdminEvent, err error) {
	members, err := tx.Members()
	if err != nil {
		return event, fmt.Errorf("list members: %w", err)
	}
	before := describeChannel(*channel, members)
	oldURL := target.URL
	if spec.Name != nil {
		if channel.Name, err = core.CleanName("The channel's name", *spec.Name); err != nil {
			return event, err
		}
	}
	if err := s.applyDestination(channel, &target, spec, members); err != nil {
		return event, err
	}
	if spec.Events != nil {
		if channel.Topics, err = cleanTopics(channel.Kind, spec.Events); err != nil {
			return event, err
		}
	}
	if spec.Paused != nil {
		channel.Paused = *spec.Paused
	}
	channel.BaseURL = actor.BaseURL
	event = models.AdminEvent{Subject: channel.Name, Before: before, After: describeChannel(*channel, members)}
	if oldURL != "" && target.URL != oldURL {
		event.After += "; a new URL"
	}
	if event.After != before {
		event.Action = "alert_channel.update"
	}
	if err := tx.PutAlertChannel(channel, target); err != nil {
		return event, fmt.Errorf("store channel: %w", err)
	}
	return event, nil
}

// applyDestination sets an email channel's recipients, or another channel's URL.
func (s *Service) applyDestination(
	channel *models.AlertChannel,
	target *models.AlertTarget,
	spec ChannelSpec,
	members []models.Member,
) (err error) {
	byMail := channel.Kind == models.EmailChannel
	switch {
	case byMail && spec.URL != "":
		return core.Invalidf("url", "An email channel has recipients, not a URL.")
	case !byMail && spec.Recipients != nil:
		return core.Invalidf("recipients", "Only an email channel has recipients.")
	case spec.Recipients != nil:
		channel.MemberIDs, err = recipientsAmong(members, spec.Recipients)
	case !byMail && (strings.TrimSpace(spec.URL) != "" || target.URL == ""):
		target.URL, err = s.channelURL(spec.URL)
	}
	return err
}

func describeChannel(channel models.AlertChannel, members []models.Member) string {
	text := fmt.Sprintf("%s (%s) for %s", channel.Name, channel.Kind, core.WithCommas(channel.Topics))
	if channel.Kind == models.EmailChannel {
		text += " to " + strings.Join(channel.Recipients(members), ", ")
	}
	if channel.Paused {
		text += "; paused"
	}
	return text
}

func recipientsAmong(members []models.Member, addresses []string) (ids []string, err error) {
	for _, address := range addresses {
		i := slices.IndexFunc(members, func(m models.Member) bool { return strings.EqualFold(m.Email, strings.TrimSpace(address)) })
		if i < 0 {
			return nil, core.Invalidf("recipients", "Alerts go only to members of the team, and %.80q is not one.", address)
		}
		if !slices.Contains(ids, members[i].ID) {
			ids = append(ids, members[i].ID)
		}
	}
	if len(ids) == 0 {
		return nil, core.Invalidf("recipients", "Choose at least one recipient.")
	}
	return ids, nil
}

func cleanTopics(kind models.ChannelKind, asked []models.Topic) ([]models.Topic, error) {
	known := append(models.AlertTopics(), models.RecordsTopic)
	for _, topic := range asked {
		if !slices.Contains(known, topic) {
			return nil, core.Invalidf(
				"events",
				"The event %.40q is unknown. Choose from approvals, tools, denials, budgets, servers and records.",
				topic,
			)
		}
		if topic == models.RecordsTopic && kind != models.WebhookChannel {
			return nil, core.Invalidf("events", "Only a signed webhook can take every record.")
		}
	}
	if len(asked) == 0 {
		return nil, core.Invalidf("events", "Choose at least one event. To stop a channel for a while, pause it.")
	}
	return slices.DeleteFunc(known, func(topic models.Topic) bool { return !slices.Contains(asked, topic) }), nil
}

// channelURL never repeats the text, which is a secret. The guard judges a name each time it is dialled.
func (s *Service) channelURL(text string) (string, error) {
	text = strings.TrimSpace(text)
	address, err := url.Parse(text)
	switch {
	case text == "":
		return "", core.Invalidf("url", "Enter the URL to send to.")
	case len(text) > maxChannelURL:
		return "", core.Invalidf("url", "The URL is longer than %d bytes.", maxChannelURL)
	case err != nil || (address.Scheme != "https" && address.Scheme != "http") || address.Hostname() == "" || strings.Contains(text, " "):
		return "", core.Invalidf("url", "That is not a URL. It should start with https:// and hold no space.")
	}
	if port, err := strconv.ParseUint(cmp.Or(address.Port(), "443"), 10, 16); err != nil || port == 0 {
		return "", core.Invalidf("url", "The URL's port must be between 1 and 65535.")
	}
	literal, err := netip.ParseAddr(address.Hostname())
	if err == nil {
		if refusal := s.engine.Guard.Check(literal); refusal != nil {
			return "", core.Invalidf("url", "That address is not allowed: %v.", refusal)
		}
	}
	if address.Scheme == "http" && !literal.IsPrivate() && !upstream.IsLoopbackHost(address.Hostname()) {
		return "", core.Invalidf("url", "Use https://. Plain http:// is only for a loopback or private IP address.")
	}
	return text, nil
}
