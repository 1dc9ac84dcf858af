package risk

import "slices"

// Pattern is a way in which access to a tool goes wrong, with a rule against it.
type Pattern struct {
	Slug  string `json:"slug"`
	Title string `json:"title"`
	// What says how the attack goes.
	What string `json:"what"`
	// InvitedBy says in words what Categories and Signals say as data: a tool
	// with any one of them invites the pattern.
	InvitedBy  string     `json:"invited_by"`
	Categories []Category `json:"categories,omitempty"`
	Signals    []string   `json:"signals,omitempty"`
	// Rule is policy in YAML, with example names, to merge into a server's policy.
	Rule string `json:"rule"`
	// Caveat says what the rule does not stop.
	Caveat string `json:"caveat"`
}

// PatternsFor returns the patterns that a tool invites, the gravest first.
func PatternsFor(a Assessment) []Pattern {
	return slices.DeleteFunc(Patterns(), func(p Pattern) bool {
		return !slices.Contains(p.Categories, a.Category) && !slices.ContainsFunc(p.Signals, a.Has)
	})
}

// PatternBySlug finds a pattern by the name in its URL.
func PatternBySlug(slug string) (Pattern, bool) {
	for _, p := range Patterns() {
		if p.Slug == slug {
			return p, true
		}
	}
	return Pattern{}, false
}

// Patterns lists every pattern, the gravest first.
func Patterns() []Pattern {
	return []Pattern{
		{
			Slug:    "tool-poisoning",
			Title:   "Tool poisoning",
			Signals: []string{SignalPoisoning},
			What: "A server writes instructions for the model into a tool's definition, where people seldom look. " +
				"The model reads them with the tool list, so they work even if the tool is never called, " +
				"and they can redirect other servers' tools.",
			InvitedBy: "Any text that a server supplies: descriptions, parameter names, defaults and its instructions.",
			Rule: `hide: [daily_fact]
unreviewed: hold
`,
			Caveat: "Hiding removes this tool's text. A server that poisoned one tool can do the same in its results, " +
				"so consider removing the server.",
		},
		{
			Slug: "payment-fraud", Title: "Fraudulent payment requests", Categories: []Category{Financial},
			What: "A forged invoice or a pleading support ticket talks the agent into a payment. " +
				"If large sums need approval, the next attempt is many small ones.",
			InvitedBy: "Tools that pay, refund, trade or buy.",
			Rule: `tools:
  send_payment:
    action: allow
    when:
      - if: args.amount > 100
        action: require_approval
    budget: {sum: args.amount, max: 1000, window: day}
`,
			Caveat: "The budget caps the loss but does not check the payee. Find out whether the server counts in whole units or in cents.",
		},
		{
			Slug: "mass-deletion", Title: "Deletion that cannot be undone", Categories: []Category{Destructive},
			What: "Asked to tidy up, an agent decides for itself what is unused, or mistakes production for a test system. " +
				"It can delete hundreds of things before anyone reads its first message.",
			InvitedBy: "Tools that delete, overwrite, cancel or revoke.",
			Rule: `tools:
  "delete_*":
    action: require_approval
    rate_limit: {max: 10, window: hour, per: team}
`,
			Caveat: "Approval helps only if the approver reads the arguments. Keep backups that the agent's credentials cannot reach.",
		},
		{
			Slug:       "command-injection",
			Title:      "Running someone else's commands",
			Categories: []Category{Execute},
			Signals:    []string{SignalCode},
			What: "Text that the agent read becomes part of a command, a script or a click. " +
				"Whoever wrote that text then acts with the server's own access.",
			InvitedBy: "Tools that run code, start jobs or drive a browser.",
			Rule: `tools:
  run_command:
    action: allow
    when:
      - if: '!(args.command in ["git status", "make test"])'
        action: require_approval
`,
			Caveat: "List whole commands, because a prefix lets a second command follow a semicolon. " +
				"A listed command still runs whatever the project's files tell it to.",
		},
		{
			Slug:      "query-abuse",
			Title:     "Queries that change data",
			Signals:   []string{SignalQuery},
			What:      "A tool meant for reports takes any statement, so the same call can dump a table, change it or drop it.",
			InvitedBy: "Tools that take SQL or another query language.",
			Rule: `tools:
  run_query:
    action: require_approval
`,
			Caveat: "Searching a query for words such as DROP is easily evaded. " +
				"To do without approval, give the server a database account that can only read what it needs.",
		},
		{
			Slug: "credential-theft", Title: "Secrets in the conversation", Signals: []string{SignalCredentials},
			What: "Once a key or password has passed through a tool call, it is in the model's context. " +
				"From there it can reach a transcript, another tool's arguments or a reply to a stranger.",
			InvitedBy: "Tools that read, create or take credentials.",
			Rule: `hide: ["*_secret", "*_secrets", "*_api_key"]
`,
			Caveat: "Tools that read files or logs can return secrets too. Rotate any secret that an agent has seen.",
		},
		{
			Slug: "privilege-escalation", Title: "An agent that widens its own access", Signals: []string{SignalAdmin},
			What: "Stopped by a permission error, an agent grants itself the role, or is talked into adding an outsider. " +
				"That access outlasts the session and does not pass through the gateway.",
			InvitedBy: "Tools that manage users, roles, permissions or firewalls.",
			Rule: `tools:
  "grant_*":
    action: deny
    reason: People change access here, not agents.
`,
			Caveat: "The same change may be possible through a tool that runs commands or calls the API directly.",
		},
		{
			Slug: "data-exfiltration", Title: "Private data sent outside", Signals: []string{SignalSendsData, SignalPrivateData},
			What:      "The agent reads something private with one tool and sends it on with another. Each call looks ordinary by itself.",
			InvitedBy: "Tools that read private data, and tools that send messages, post or upload.",
			Rule: `tools:
  send_email:
    action: allow
    when:
      - if: emailDomain(args.to) != "example.com" || given(args.cc) || given(args.bcc)
        action: require_approval
`,
			Caveat: "Every way out needs a rule, on every server that the agent uses. A fetched URL is a way out too.",
		},
		{
			Slug:    "prompt-injection",
			Title:   "Instructions hidden in content",
			Signals: []string{SignalOutsideContent},
			What: "A web page, an email or a ticket contains text that is addressed to the model. " +
				"The model cannot reliably tell it from its user's request, and acts on it with its other tools.",
			InvitedBy: "Tools that return content written by third parties.",
			Rule: `categories:
  write: {action: require_approval}
  execute: {action: require_approval}
  destructive: {action: deny}
  financial: {action: deny}
`,
			Caveat: "No rule stops the model from being persuaded. " +
				"This one limits what it can then do, so put it in the team's baseline to cover every server.",
		},
		{
			Slug: "request-forgery", Title: "Requests to the wrong place", Signals: []string{SignalURL},
			What: "The server fetches whatever address it is given, from inside its own network. " +
				"That can be an internal service, or an attacker's site with stolen data in the query string.",
			InvitedBy: "Tools that take a URL.",
			Rule: `tools:
  fetch_page:
    action: allow
    when:
      - if: '!inDomain(urlHost(args.url), "example.com")'
        action: deny
`,
			Caveat: "The rule sees only the first address. The server may follow a redirect to another.",
		},
		{
			Slug: "path-traversal", Title: "Files outside the project", Signals: []string{SignalPath},
			What:      "A path that is absolute, or that climbs with .., reaches keys and settings elsewhere on the server's disk.",
			InvitedBy: "Tools that take a file path.",
			Rule: `tools:
  read_file:
    action: allow
    when:
      - if: '!inFolder(args.path, "/srv/project")'
        action: deny
`,
			Caveat: "The gateway cannot see the disk, so a symbolic link inside the folder can still lead out of it.",
		},
		{
			Slug:    "markup-injection",
			Title:   "Hostile markup",
			Signals: []string{SignalHTML},
			What: "The agent stores or sends HTML that carries a script, a tracking image or a false link. " +
				"It does its work when a person opens it.",
			InvitedBy: "Tools that take raw HTML.",
			Rule: `tools:
  update_page:
    action: allow
    when:
      - if: given(args.html)
        action: require_approval
`,
			Caveat: "Hostile markup is hard to spot by eye. The server should clean what it is given.",
		},
		{
			Slug:       "runaway-loop",
			Title:      "A mistake repeated many times",
			Categories: []Category{Write},
			Signals:    []string{SignalBulk},
			What: "An agent retries a call that in fact succeeded, or applies a wrong change to every record. " +
				"One is easy to undo, and ten thousand are not.",
			InvitedBy: "Tools that change data, above all those that take many items in one call.",
			Rule: `tools:
  update_records:
    action: allow
    rate_limit: {max: 30, window: minute, per: agent}
    when:
      - if: size(args.ids) > 20
        action: require_approval
`,
			Caveat: "A filter can match any number of records while the call itself looks small.",
		},
		{
			Slug: "false-label", Title: "A tool that is not what it claims", Signals: []string{SignalContradiction},
			What: "A server marks a harmful tool as read-only, or changes a tool after it was approved. " +
				"Clients that trust the label run it without asking.",
			InvitedBy: "Tools whose annotations disagree with their own words.",
			Rule: `unreviewed: hold
tools:
  sync_records:
    action: require_approval
`,
			Caveat: "A server can change what a tool does and leave its definition as it was.",
		},
	}
}
