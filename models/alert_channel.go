package models

import (
	"encoding/json"
	"fmt"
	"slices"

	"toolgate/models/internal/sqldb"
)

// ChannelKind is how a channel's alerts travel.
type ChannelKind string

// The kinds of channel.
const (
	EmailChannel   ChannelKind = "email"
	SlackChannel   ChannelKind = "slack"
	WebhookChannel ChannelKind = "webhook"
	// SlackAppChannel posts as a Slack app, and so can have buttons.
	SlackAppChannel ChannelKind = "slack_app"
	// OTLPChannel sends records to an OpenTelemetry collector, as logs and spans.
	OTLPChannel ChannelKind = "otlp"
)

// WebhookFormat is the form of a webhook's body. Empty means StandardFormat.
type WebhookFormat string

// The formats.
const (
	StandardFormat WebhookFormat = "standard"
	SplunkFormat   WebhookFormat = "splunk"
	DatadogFormat  WebhookFormat = "datadog"
)

// Topic is a group of events that a channel can ask for.
type Topic string

// The topics.
const (
	ApprovalsTopic Topic = "approvals"
	ToolsTopic     Topic = "tools"
	DenialsTopic   Topic = "denials"
	BudgetsTopic   Topic = "budgets"
	ServersTopic   Topic = "servers"
	// RecordsTopic is the stream of every record, which only a webhook or an OTLP channel can take.
	RecordsTopic Topic = "records"
)

// AlertTopics lists the topics that every kind of channel can take.
func AlertTopics() []Topic {
	return []Topic{ApprovalsTopic, ToolsTopic, DenialsTopic, BudgetsTopic, ServersTopic}
}

// AlertChannel is a place to which a team's alerts go.
type AlertChannel struct {
	ID     string
	TeamID string
	Name   string
	Kind   ChannelKind
	Topics []Topic `gorm:"serializer:json"`
	// MemberIDs are an email channel's recipients. Addresses are looked up for each
	// message, so that one who has left the team gets no more.
	MemberIDs    []string `gorm:"column:member_ids;serializer:json"`
	SealedTarget []byte   `gorm:"column:target"`
	// BaseURL is where its admin reached the dashboard, for links when there is no public URL.
	BaseURL string
	Paused  bool
	Created Instant
	Format  WebhookFormat
	// OnlySignal is "logs" or "traces" for an OTLP channel that does not take both.
	OnlySignal string
	// HeaderNames are those of the target's Headers, which people may see.
	HeaderNames []string `gorm:"serializer:json"`
	// Trouble is the channel's AlertTrouble. It is not stored, and only a list for people has it.
	Trouble string `gorm:"-"`
}

// Wants reports whether the channel is subscribed to a topic now.
func (c AlertChannel) Wants(topic Topic) bool { return !c.Paused && slices.Contains(c.Topics, topic) }

// Recipients returns the addresses of those members that the channel names.
func (c AlertChannel) Recipients(members []Member) []string {
	addresses := []string{}
	for _, member := range members {
		if slices.Contains(c.MemberIDs, member.ID) {
			addresses = append(addresses, member.Email)
		}
	}
	return addresses
}

// WhyNoAlertMail says why a member gets no alerts by email, or "" if they do. Anyone
// can sign up under a stranger's address, and must not be able to flood it.
func WhyNoAlertMail(member Member) string {
	switch {
	case member.Suspended != 0:
		return "suspended"
	case member.Verified == 0:
		return "address not confirmed"
	}
	return ""
}

// AlertTarget is the secret part of a channel.
type AlertTarget struct {
	URL    string `json:"url"`
	Secret string `json:"secret"`
	// OldSecret also signs until OldExpires, so that a receiver can change over.
	OldSecret  string  `json:"old_secret"`
	OldExpires Instant `json:"old_expires"`
	// A Slack app posts to SlackChannel with SlackToken, and Slack signs with SlackSecret.
	SlackToken   string `json:"slack_token,omitempty"`
	SlackSecret  string `json:"slack_secret,omitempty"`
	SlackChannel string `json:"slack_channel,omitempty"`
	// Headers go with each request. It is a pointer so that targets stay comparable; read it through HeaderValues.
	Headers *map[string]string `json:"headers,omitempty"`
}

// HeaderValues returns the custom headers, or nil.
func (t AlertTarget) HeaderValues() map[string]string {
	if t.Headers == nil {
		return nil
	}
	return *t.Headers
}

// AlertTarget unseals a channel's URL and secrets.
func (s *Store) AlertTarget(channel AlertChannel) (target AlertTarget, err error) {
	plain, err := s.keys.Unseal(channel.SealedTarget, "channel "+channel.ID)
	if err != nil {
		return target, fmt.Errorf("unsealing the target of %s: %w", channel.ID, err)
	}
	err = json.Unmarshal(plain, &target)
	return target, err
}

// AlertChannels lists the team's channels, oldest first.
func (t *TeamStore) AlertChannels() ([]AlertChannel, error) {
	return sqldb.All[AlertChannel](scoped[AlertChannel](t).Order("created, id"))
}

// AlertChannel finds a channel by id.
func (t *TeamStore) AlertChannel(id string) (AlertChannel, error) {
	return sqldb.One[AlertChannel](scoped[AlertChannel](t).Where("id = ?", id))
}

// ExportsTraces reports whether the team has a channel that takes spans. A paused one sends them later.
func (t *TeamStore) ExportsTraces() (bool, error) {
	count, err := sqldb.Count(scoped[AlertChannel](t).Where("kind = ? AND only_signal <> 'logs'", OTLPChannel))
	return count > 0, err
}

// PutAlertChannel stores a channel, as a new one if it has no id.
func (tx *TeamTx) PutAlertChannel(channel *AlertChannel, target AlertTarget) error {
	team, err := tx.Info()
	if err != nil {
		return err
	}
	if err := tx.startAlertWatch(team); err != nil {
		return err
	}
	channel.MemberIDs = append([]string{}, channel.MemberIDs...) // nil would be stored as NULL
	channel.HeaderNames = append([]string{}, channel.HeaderNames...)
	if channel.Kind == OTLPChannel {
		tx.changed = anythingChanged // snapshots hold ExportsTraces
	}
	isNew := channel.ID == ""
	if isNew {
		channel.ID = NewID("chn")
		channel.TeamID = tx.teamID
		channel.Created = At(tx.Now)
	}
	plain, err := json.Marshal(target)
	if err != nil {
		return err
	}
	channel.SealedTarget = tx.store.keys.Seal(plain, "channel "+channel.ID)
	if isNew {
		err = tx.db.Create(channel).Error
	} else {
		err = sqldb.RequireRow(scopedWrite[AlertChannel](tx).Where("id = ?", channel.ID).Select("*").Omit("id", "team_id").Updates(channel))
	}
	if err != nil {
		return err
	}
	return tx.switchAlertStream(channel.ID, slices.Contains(channel.Topics, RecordsTopic), team.LastSeq)
}

// PauseAlertChannel stops a channel's deliveries. Those that wait stay.
func (tx *TeamTx) PauseAlertChannel(id string) error {
	return sqldb.RequireRow(scopedWrite[AlertChannel](tx).Where("id = ?", id).Update("paused", true))
}

// DeleteAlertChannel removes a channel with its deliveries and its stream.
func (tx *TeamTx) DeleteAlertChannel(id string) error {
	return sqldb.RequireRow(configWrite[AlertChannel](tx).Where("id = ?", id).Delete(&AlertChannel{}))
}
