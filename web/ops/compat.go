package ops

import (
	"context"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/web/internal/agents"
	"toolgate/web/internal/alertchannels"
	"toolgate/web/internal/apikeys"
	"toolgate/web/internal/core"
	"toolgate/web/internal/limits"
	"toolgate/web/internal/publiccatalog"
	"toolgate/web/internal/subscriptions"
	"toolgate/web/internal/teams"
	"toolgate/web/internal/tools"
	"toolgate/web/ops/accounts"
	"toolgate/web/ops/approvals"
	"toolgate/web/ops/audit"
	"toolgate/web/ops/members"
	"toolgate/web/ops/policies"
	"toolgate/web/ops/servers"
)

// This file keeps the names of the first release working. New code uses Features
// and the features' own packages.

// Types that have moved.
type (
	Browser        = accounts.Browser
	NewAccount     = accounts.NewAccount
	OperatorReset  = accounts.OperatorReset
	AgentSpec      = agents.AgentSpec
	ChannelSpec    = alertchannels.ChannelSpec
	DeliveryFilter = alertchannels.DeliveryFilter
	KeySpec        = apikeys.KeySpec
	Answer         = approvals.Answer
	Archive        = audit.Archive
	Export         = audit.Export
	KeepingSpec    = audit.RecordSettingsSpec
	Actor          = core.Actor
	Error          = core.Error
	Kind           = core.Kind
	InvitationSpec = members.InvitationSpec
	Draft          = policies.Draft
	Governance     = policies.ServerRules
	LivePolicy     = policies.LivePolicy
	PolicyEdit     = policies.PolicyEdit
	PolicyRef      = policies.PolicyRef
	PolicyTable    = policies.PolicyTable
	Publication    = policies.Publication
	Published      = policies.Published
	Review         = policies.Review
	Sighting       = policies.ReviewedTool
	Suggestion     = policies.Suggestion
	CatalogNews    = publiccatalog.CatalogUpdate
	CatalogPage    = publiccatalog.CatalogPage
	ClientSpec     = servers.ClientSpec
	ConnectionList = servers.ConnectionList
	ConnectorKey   = servers.ConnectorKey
	ImportSpec     = servers.ImportSpec
	ServerSpec     = servers.ServerSpec
	TeamSpec       = teams.TeamSpec
)

// Constants that have moved.
const (
	MinPasswordLength = accounts.MinPasswordLength
	ResetPath         = accounts.ResetPath
	VerifyPath        = accounts.VerifyPath
	MaxGrace          = agents.MaxGrace
	MaxGrantCalls     = approvals.MaxGrantCalls
	MaxGrantLife      = approvals.MaxGrantLife
	MaxRecordsPerPage = audit.MaxRecordsPerPage
	PageTime          = audit.PageTime
	Conflict          = core.Conflict
	Forbidden         = core.Forbidden
	Invalid           = core.Invalid
	Malformed         = core.Malformed
	NotFound          = core.NotFound
	OverPlan          = core.OverPlan
	Throttled         = core.Throttled
	TooLarge          = core.TooLarge
	Unauthorized      = core.Unauthorized
	Unavailable       = core.Unavailable
	ViaDashboard      = core.ViaDashboard
	InvitationPath    = members.InvitationPath
	VersionsPerPage   = policies.VersionsPerPage
	SearchesPerMinute = publiccatalog.SearchesPerMinute
)

// Errors that have moved.
var (
	ErrPasswordFirst = accounts.ErrPasswordFirst
	ErrGrantEnded    = agents.ErrGrantEnded
	ErrSignInEnded   = core.ErrSignInEnded
	ErrSlowBody      = core.ErrSlowBody
)

// AddJSON calls [audit.AddJSON].
func AddJSON[T any](archive Archive, name string, value T) error {
	return audit.AddJSON(archive, name, value)
}

// Invalidf returns an error that says what is wrong with one input.
func Invalidf(field, format string, args ...any) error { return core.Invalidf(field, format, args...) }

// NewRateLimit calls [policies.NewRateLimit].
func NewRateLimit(maxCalls int64, window, per string) (*policy.RateLimit, error) {
	return policies.NewRateLimit(maxCalls, window, per)
}

// Public returns what the user may be told of err, or nil if it is an internal error.
func Public(err error) *Error { return core.Public(err) }

// RecordFilterKeys calls [audit.RecordFilterKeys].
func RecordFilterKeys() []string { return audit.RecordFilterKeys() }

// TeamOfState calls [servers.TeamOfState].
func TeamOfState(state string) string { return servers.TeamOfState(state) }

// ToolFilterKeys names the query parameters that filter and sort tools.
func ToolFilterKeys() []string { return tools.ToolFilterKeys() }

// MailsLinks reports whether people can be sent links.
func (s *Service) MailsLinks(ctx context.Context) bool { return s.Features.Mail.CanSendLinks(ctx) }

// WaitForMail returns once no mail about an account is being sent.
func (s *Service) WaitForMail() { s.Features.Mail.Wait() }

// GovernanceOf calls [policies.Service.RulesByServer].
func (s *Service) GovernanceOf(ctx context.Context, actor Actor, tools []models.Tool) (map[string]Governance, error) {
	return s.Features.Policies.RulesByServer(ctx, actor, tools)
}

// SetKeeping calls [audit.Service.SetRecordSettings].
func (s *Service) SetKeeping(ctx context.Context, actor Actor, spec KeepingSpec) (models.Keeping, error) {
	return s.Features.Audit.SetRecordSettings(ctx, actor, spec)
}

// Every feature's type is named Service, so each needs an alias to be embedded.
type (
	accountsAPI      = accounts.Service
	agentsAPI        = agents.Service
	alertchannelsAPI = alertchannels.Service
	apikeysAPI       = apikeys.Service
	approvalsAPI     = approvals.Service
	auditAPI         = audit.Service
	publiccatalogAPI = publiccatalog.Service
	limitsAPI        = limits.Service
	membersAPI       = members.Service
	policiesAPI      = policies.Service
	serversAPI       = servers.Service
	subscriptionsAPI = subscriptions.Service
	teamsAPI         = teams.Service
	toolsAPI         = tools.Service
)

// releasedMethods promotes the features' methods to Service. If two features
// declare the same name, neither is promoted, and a released one needs a forwarder.
type releasedMethods struct {
	*accountsAPI
	*agentsAPI
	*alertchannelsAPI
	*apikeysAPI
	*approvalsAPI
	*auditAPI
	*publiccatalogAPI
	*limitsAPI
	*membersAPI
	*policiesAPI
	*serversAPI
	*subscriptionsAPI
	*teamsAPI
	*toolsAPI
}

func releasedMethodsOf(f *Features) releasedMethods {
	return releasedMethods{
		accountsAPI:      f.Accounts,
		agentsAPI:        f.Agents,
		alertchannelsAPI: f.AlertChannels,
		apikeysAPI:       f.APIKeys,
		approvalsAPI:     f.Approvals,
		auditAPI:         f.Audit,
		publiccatalogAPI: f.Catalog,
		limitsAPI:        f.Limits,
		membersAPI:       f.Members,
		policiesAPI:      f.Policies,
		serversAPI:       f.Servers,
		subscriptionsAPI: f.Subscriptions,
		teamsAPI:         f.Teams,
		toolsAPI:         f.Tools,
	}
}
