package wire

// Protocol revisions. A revision is "modern" from 2026-07-28 on: it has no
// handshake or session, and each request describes itself.
const (
	RevisionModern = "2026-07-28"
	RevisionLegacy = "2025-11-25"
)

// LegacyRevisions lists the revisions with a handshake, newest first.
func LegacyRevisions() []string {
	return []string{RevisionLegacy, "2025-06-18", "2025-03-26", "2024-11-05"}
}

// IsModern reports whether a revision is 2026-07-28 or later. Revisions are
// dates, so they compare as text.
func IsModern(revision string) bool { return revision >= RevisionModern }

// Methods that Toolgate treats in some way of its own.
const (
	Initialize       = "initialize"
	Discover         = "server/discover"
	Ping             = "ping"
	ListTools        = "tools/list"
	CallTool         = "tools/call"
	ListPrompts      = "prompts/list"
	GetPrompt        = "prompts/get"
	ListResources    = "resources/list"
	ListTemplates    = "resources/templates/list"
	ReadResource     = "resources/read"
	Subscribe        = "resources/subscribe"
	Listen           = "subscriptions/listen"
	Complete         = "completion/complete"
	GetTask          = "tasks/get"
	TaskResult       = "tasks/result"
	UpdateTask       = "tasks/update"
	CancelTask       = "tasks/cancel"
	CreateMessage    = "sampling/createMessage"
	Elicit           = "elicitation/create"
	Initialized      = "notifications/initialized"
	Cancelled        = "notifications/cancelled"
	Progress         = "notifications/progress"
	ToolsChanged     = "notifications/tools/list_changed"
	ListenStarted    = "notifications/subscriptions/acknowledged"
	notificationPath = "notifications/"
)

var knownMethods = exactly(
	Initialize, Discover, Ping, ListTools, CallTool, ListPrompts, GetPrompt, ListResources, ListTemplates,
	ReadResource, Subscribe, "resources/unsubscribe", Listen, Complete, "logging/setLevel",
	GetTask, TaskResult, UpdateTask, CancelTask, "tasks/list",
	Initialized, Cancelled, Progress, "notifications/roots/list_changed", "notifications/tasks/status",
)

// Keys of _meta that modern revisions reserve.
const (
	MetaRevision     = "io.modelcontextprotocol/protocolVersion"
	MetaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	MetaClient       = "io.modelcontextprotocol/clientInfo"
	MetaServer       = "io.modelcontextprotocol/serverInfo"
	MetaLogLevel     = "io.modelcontextprotocol/logLevel"
	MetaSubscription = "io.modelcontextprotocol/subscriptionId"
	MetaProgress     = "progressToken"
)

// JSON-RPC error codes.
const (
	CodeParse               = -32700
	CodeInvalidRequest      = -32600
	CodeMethodNotFound      = -32601
	CodeInvalidParams       = -32602
	CodeInternal            = -32603
	CodeLegacyNotFound      = -32002
	CodeHeaderMismatch      = -32020
	CodeMissingCapability   = -32021
	CodeUnsupportedRevision = -32022
	// CodeDenied is Toolgate's own, outside the range that JSON-RPC reserves.
	CodeDenied = -31403
)
