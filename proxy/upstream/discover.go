package upstream

import (
	"context"
	"fmt"
	"slices"
	"time"

	"toolgate/models"
	"toolgate/proxy/wire"
)

const (
	discoveryTimeout  = 45 * time.Second
	probeTimeout      = 10 * time.Second
	otherListsTimeout = 8 * time.Second
	maxNotices        = 20
	maxInstructions   = 32 << 10
)

// everyCapability is declared in discovery, because servers leave out the tools
// that a client could not use.
const everyCapability = `{"roots":{"listChanged":true},"sampling":{"context":{},"tools":{}},"elicitation":{"form":{},"url":{}},` +
	`"tasks":{"list":{},"cancel":{},"requests":{"sampling":{"createMessage":{}},"elicitation":{"create":{}}}},` +
	`"extensions":{"io.modelcontextprotocol/tasks":{},"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}}}`

// Discovery is what a server offers.
type Discovery struct {
	Transport models.Transport
	Profile   models.Profile
	// Tools are the definitions as the server sent them, each name once.
	Tools []wire.Value
	// Complete is false when the list was cut short, so that absence proves nothing.
	Complete bool
	// Lists holds prompts, resources and templates by their method, for those that DiscoverAll could read.
	Lists map[string][]wire.Value
}

type discoverer struct {
	Discovery
	client   *Client
	target   *Target
	maxTools int
	names    map[string]bool
	// hasTools is what the server last declared.
	hasTools bool
	allLists bool
}

// Discover finds out which transport and revisions a server speaks, and lists
// its tools under each, since the lists can differ.
func (c *Client) Discover(ctx context.Context, target *Target, maxTools int) (*Discovery, error) {
	return c.discover(ctx, target, maxTools, false)
}

// DiscoverAll is Discover that also lists prompts and resources, in the same session and so with the same process.
func (c *Client) DiscoverAll(ctx context.Context, target *Target, maxTools int) (*Discovery, error) {
	return c.discover(ctx, target, maxTools, true)
}

func (c *Client) discover(ctx context.Context, target *Target, maxTools int, allLists bool) (*Discovery, error) {
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	d := &discoverer{client: c, target: target, maxTools: maxTools, names: map[string]bool{}, allLists: allLists}
	d.Complete = true
	modernErr := d.tryModern(ctx)
	if modernErr != nil && !d.mayNeedSession(modernErr) {
		return nil, modernErr
	}
	initialized, err := d.tryLegacy(ctx)
	if modernErr != nil && !initialized {
		return nil, modernErr
	}
	if !initialized && AsFailure(err).Cause == NotMCP && !d.Profile.Modern && target.transport == models.Streamable {
		old := *target
		d.target = &old
		old.transport = models.LegacySSE
		var oldErr error
		initialized, oldErr = d.tryLegacy(ctx)
		// Without a status, the server did open a stream, and what went wrong next tells more.
		failure := AsFailure(oldErr)
		openedStream := failure.Cause == NotMCP && failure.Status == 0 && AsFailure(err).Status != 0
		if initialized || openedStream || failure.Cause == Unauthorized || failure.Cause == TurnedAway {
			err = oldErr
		}
	}
	if err != nil && d.Profile.Modern && AsFailure(err).Cause == NotMCP {
		// Some modern servers answer initialize and then refuse all that follows.
		initialized = false
		d.Profile.LegacyRevision = ""
	}
	if err != nil && (initialized || !d.Profile.Modern) {
		return nil, withAdvice(AsFailure(err), initialized)
	}
	d.Transport = d.target.transport
	return &d.Discovery, nil
}

// mayNeedSession reports whether a refusal of server/discover may be the 401 that some servers send for any request outside a session.
func (d *discoverer) mayNeedSession(err error) bool {
	failure := AsFailure(err)
	asksForOAuth := failure.Reconnect || failure.pointsToOAuth()
	return !d.Profile.Modern && failure.Cause == Unauthorized && failure.Status != 0 && !asksForOAuth
}

func withAdvice(failure *Failure, initialized bool) *Failure {
	advised := *failure
	if failure.Cause == NotMCP && !initialized && failure.Status/100 != 3 && failure.Status != 0 {
		advised.What = "is not an MCP server at that URL: it " + failure.What + ". Check the path, which often ends in /mcp or /sse"
	}
	return &advised
}

// tryModern fails only where the handshake is likely to fail in the same way.
func (d *discoverer) tryModern(ctx context.Context) error {
	if d.target.transport == models.LegacySSE {
		return nil
	}
	session := Session{Revision: wire.RevisionModern}
	reply, err := d.client.Exchange(ctx, d.target, session,
		Call{Method: wire.Discover, Capabilities: wire.AsObject([]byte(everyCapability)), Silence: probeTimeout})
	if err != nil {
		if failure := AsFailure(err); failure.NeverSent || failure.Cause == Unauthorized || failure.Cause == TurnedAway {
			return failure
		}
		return nil
	}
	offered := wire.FirstElements(reply.Result.Get("supportedVersions"), wire.MaxWidth)
	if !slices.ContainsFunc(offered, func(revision wire.Value) bool { return string(revision) == `"`+wire.RevisionModern+`"` }) {
		return nil
	}
	d.Profile.Modern = true
	d.readServerInfo(reply.Result, reply.Result.Object("_meta").Object(wire.MetaServer))
	return d.listTools(ctx, session)
}

func (d *discoverer) tryLegacy(ctx context.Context) (initialized bool, err error) {
	session, greeting, err := d.client.Handshake(ctx, d.target, wire.RevisionLegacy, wire.AsObject([]byte(everyCapability)))
	if err != nil {
		return false, err
	}
	defer d.client.End(ctx, d.target, session)
	d.Profile.LegacyRevision = session.Revision
	d.readServerInfo(greeting, greeting.Object("serverInfo"))
	return true, d.listTools(ctx, session)
}

func (d *discoverer) readServerInfo(greeting, info wire.Object) {
	capabilities := greeting.Object("capabilities")
	profile := &d.Profile
	profile.Name = models.Storable(info.Text("name"), 100)
	profile.Version = models.Storable(info.Text("version"), 50)
	profile.Instructions = models.Storable(greeting.Text("instructions"), maxInstructions)
	profile.Prompts = capabilities.Has("prompts")
	profile.Resources = capabilities.Has("resources")
	d.hasTools = capabilities.Has("tools")
	profile.Completions = capabilities.Has("completions")
}

func (d *discoverer) notice(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); len(d.Profile.Notices) < maxNotices && !slices.Contains(d.Profile.Notices, text) {
		d.Profile.Notices = append(d.Profile.Notices, text)
	}
}

func (d *discoverer) listTools(ctx context.Context, session Session) error {
	call := Call{Method: wire.ListTools, Capabilities: wire.AsObject([]byte(everyCapability))}
	list, err := d.client.List(ctx, d.target, session, call, "tools", d.maxTools)
	if err != nil {
		return err
	}
	if list.Unsupported && d.hasTools {
		return &Failure{Cause: NotMCP, What: "says that it has tools, but does not know the method that lists them"}
	}
	if list.Looped {
		d.Complete = false
		d.notice("The server's tool list loops: the same cursor was returned twice. Toolgate stopped there and kept each tool once.")
	}
	for _, definition := range list.Items {
		name, err := wire.ToolName(definition)
		if err != nil {
			d.notice("The tool %.60q was left out and stays hidden: %v.", wire.AsObject(definition).Text("name"), err)
		} else if !d.names[name] {
			d.names[name] = true
			d.Tools = append(d.Tools, definition)
		}
	}
	if list.TooLong || len(d.Tools) > d.maxTools {
		return &Failure{
			Cause: TooMany,
			What: fmt.Sprintf(
				"lists more than the limit of %d tools, or of %d bytes of them",
				d.maxTools,
				d.client.maxListBytes(),
			),
		}
	}
	if d.allLists {
		d.listOthers(ctx, session)
	}
	return nil
}

// listOthers leaves out a list that cannot be read, since the tools are of use without it.
func (d *discoverer) listOthers(ctx context.Context, session Session) {
	ctx, cancel := context.WithTimeout(ctx, otherListsTimeout)
	defer cancel()
	if d.Lists == nil {
		d.Lists = map[string][]wire.Value{}
	}
	for _, method := range []string{wire.ListPrompts, wire.ListResources, wire.ListTemplates} {
		offered := d.Profile.Resources
		if method == wire.ListPrompts {
			offered = d.Profile.Prompts
		}
		if _, read := d.Lists[method]; read || !offered {
			continue
		}
		if list, err := d.client.List(ctx, d.target, session, Call{Method: method}, wire.ListKey(method), d.maxTools); err == nil {
			d.Lists[method] = list.Items
		}
	}
}
