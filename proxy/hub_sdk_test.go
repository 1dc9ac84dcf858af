package proxy_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy"
	"toolgate/proxy/wire"
)

const longPrompt = "a_prompt_whose_name_is_far_too_long_for_most_clients"

// peers are the SDK's client and server with the hub between them.
type peers struct {
	*world
	session                                *mcp.ClientSession
	progressed, toolsChanged, serverHalted chan string
	clientModern, serverModern             bool
}

func said(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func (p *peers) sdkServer(revision string) *mcp.Server {
	server := mcp.NewServer(
		&mcp.Implementation{Name: "sdk", Version: "1"},
		&mcp.ServerOptions{SupportedProtocolVersions: []string{revision}, PageSize: 1,
			CompletionHandler: func(_ context.Context, r *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
				return &mcp.CompleteResult{
					Completion: mcp.CompletionResultDetails{Values: []string{r.Params.Ref.Name + r.Params.Ref.URI}},
				}, nil
			}},
	)
	tool := func(name string, handler mcp.ToolHandler) {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]string{"type": "object"}}, handler)
	}
	tool("link", func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.ResourceLink{Name: "note", URI: "notes://day/7"}}}, nil
	})
	tool("wait", func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if err := r.Session.NotifyProgress(
			ctx,
			&mcp.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken(), Progress: 1},
		); err != nil {
			return nil, err
		}
		select {
		case <-ctx.Done():
			p.serverHalted <- "cancelled"
		case <-p.t.Context().Done():
		}
		return said("late"), nil
	})
	tool("ask", func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if person, ok := r.Params.InputResponses["person"].(*mcp.ElicitResult); ok {
			model := r.Params.InputResponses["model"].(*mcp.CreateMessageWithToolsResult) //nolint:staticcheck // clients still sample
			return said(fmt.Sprint(person.Action, " ", model.Model, " ", r.Params.RequestState)), nil
		}
		return &mcp.CallToolResult{RequestState: "kept", InputRequests: mcp.InputRequestMap{
			"person": &mcp.ElicitParams{
				Message:         "Sure?",
				RequestedSchema: map[string]any{"type": "object", "properties": map[string]any{}},
			},
			//nolint:staticcheck // clients still sample
			"model": &mcp.CreateMessageParams{
				MaxTokens: 1,
				Messages:  []*mcp.SamplingMessage{{Role: "user", Content: &mcp.TextContent{Text: "Hi"}}},
			},
		}}, nil
	})
	read := func(_ context.Context, r *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: r.Params.URI, Text: "read " + r.Params.URI}}}, nil
	}
	server.AddResource(&mcp.Resource{Name: "index", URI: "notes://index"}, read)
	server.AddResourceTemplate(&mcp.ResourceTemplate{Name: "day", URITemplate: "notes://day/{n}"}, read)
	for _, name := range []string{longPrompt, "brief"} {
		server.AddPrompt(&mcp.Prompt{Name: name}, func(_ context.Context, r *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			return &mcp.GetPromptResult{Description: r.Params.Name, Messages: []*mcp.PromptMessage{}}, nil
		})
	}
	return server
}

// balancer adds the token, and sends each request to the next replica.
type balancer struct {
	token string
	hosts []string
	turn  atomic.Int64
}

func (b *balancer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.token)
	r.URL.Host = strings.TrimPrefix(b.hosts[int(b.turn.Add(1))%len(b.hosts)], "http://")
	return http.DefaultTransport.RoundTrip(r)
}

func (p *peers) connect(clientRevision, serverRevision string) {
	t := p.t
	server := p.sdkServer(serverRevision)
	listener := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: p.serverModern, PropagateRequestCancellation: true}))
	t.Cleanup(func() { _ = listener.Config.Close() })
	p.write(func(tx *models.TeamTx) error { return tx.DeleteServer(p.server.ID) })
	p.server = p.addServer("sdk", models.Streamable, listener.URL)
	equal(t, "the server speaks one revision", p.server.Profile.Modern != (p.server.Profile.LegacyRevision != ""), true)

	client := mcp.NewClient(&mcp.Implementation{Name: "sdk", Version: "1"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) {
			p.progressed <- fmt.Sprint(r.Params.ProgressToken)
		},
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { p.toolsChanged <- "changed" },
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "decline"}, nil
		},
		//nolint:staticcheck // clients still sample
		CreateMessageHandler: func(context.Context, *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
			return &mcp.CreateMessageResult{
				Model:   "tiny",
				Role:    "assistant",
				Content: &mcp.TextContent{Text: "Hello"},
			}, nil //nolint:staticcheck // as above
		},
	})
	transport := &mcp.StreamableClientTransport{Endpoint: p.url + "/mcp/acme",
		HTTPClient: &http.Client{Transport: &balancer{token: p.token, hosts: []string{p.url, p.startReplica().url}}}}
	var err error
	p.session, err = client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: clientRevision})
	storetest.Must(t, err)
	t.Cleanup(func() { _ = p.session.Close() })
	equal(t, "revision", p.session.InitializeResult().ProtocolVersion, clientRevision)
}

func inEveryPairing(t *testing.T, test func(*testing.T, *peers)) {
	t.Parallel()
	revisions := []string{wire.RevisionLegacy, wire.RevisionModern}
	for _, client := range revisions {
		for _, server := range revisions {
			t.Run(client+" to "+server, func(t *testing.T) {
				t.Parallel()
				p := &peers{
					world:        newWorld(t, storetest.SQLite(t), hub2025),
					clientModern: wire.IsModern(client),
					serverModern: wire.IsModern(server),
					progressed:   make(chan string, 8),
					toolsChanged: make(chan string, 8),
					serverHalted: make(chan string, 8),
				}
				p.connect(client, server)
				test(t, p)
			})
		}
	}
}

func TestTheSDKUsesToolsPromptsAndResourcesThroughTheHub(t *testing.T) {
	inEveryPairing(t, func(t *testing.T, p *peers) {
		ctx := t.Context()
		tools, err := p.session.ListTools(ctx, nil)
		storetest.Must(t, err)
		equal(t, "tools", fmt.Sprint(len(tools.Tools), tools.Tools[0].Name), "3sdk__ask")
		linked, err := p.session.CallTool(ctx, &mcp.CallToolParams{Name: "sdk__link"})
		storetest.Must(t, err)
		uri := linked.Content[0].(*mcp.ResourceLink).URI
		read, err := p.session.ReadResource(ctx, &mcp.ReadResourceParams{URI: uri})
		storetest.Must(t, err)
		equal(t, "contents", read.Contents[0].URI+" "+read.Contents[0].Text, "sdk+notes://day/7 read notes://day/7")

		resources, err := p.session.ListResources(ctx, nil)
		storetest.Must(t, err)
		equal(t, "resource", resources.Resources[0].URI, "sdk+notes://index")
		templates, err := p.session.ListResourceTemplates(ctx, nil)
		storetest.Must(t, err)
		prompts, err := p.session.ListPrompts(ctx, nil)
		storetest.Must(t, err)
		equal(t, "prompts", prompts.Prompts[0].Name+" "+prompts.Prompts[1].Name, proxy.HubName("sdk", longPrompt)+" sdk__brief")
		prompt, err := p.session.GetPrompt(ctx, &mcp.GetPromptParams{Name: prompts.Prompts[0].Name})
		storetest.Must(t, err)
		equal(t, "prompt", prompt.Description, longPrompt)
		for own, ref := range map[string]*mcp.CompleteReference{"brief": {Type: "ref/prompt", Name: "sdk__brief"},
			"notes://day/{n}": {Type: "ref/resource", URI: templates.ResourceTemplates[0].URITemplate}} {
			completed, err := p.session.Complete(ctx, &mcp.CompleteParams{Ref: ref, Argument: mcp.CompleteParamsArgument{Name: "n"}})
			storetest.Must(t, err)
			equal(t, "completion", completed.Completion.Values[0], own)
		}

		p.publish("{default: allow, hide: [link]}")
		await(t, "list_changed", p.toolsChanged)
		denied, err := p.session.CallTool(ctx, &mcp.CallToolParams{Name: "sdk__link"})
		storetest.Must(t, err)
		contains(t, denied.Content[0].(*mcp.TextContent).Text, "Policy violation:")
	})
}

func TestTheSDKsProgressAndCancellationCrossTheHub(t *testing.T) {
	inEveryPairing(t, func(t *testing.T, p *peers) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		params := &mcp.CallToolParams{Name: "sdk__wait"}
		ended := make(chan error, 1)
		params.SetProgressToken("mine")
		go func() {
			_, err := p.session.CallTool(ctx, params)
			ended <- err
		}()
		equal(t, "progress token", await(t, "progress", p.progressed), "mine")
		cancel()
		await(t, "the server to stop", p.serverHalted)
		contains(t, fmt.Sprint(await(t, "the call to end", ended)), "canceled")
		p.awaitOutcome(models.Cancelled)
	})
}

func TestSamplingAndElicitationCrossTheHubWithinARevision(t *testing.T) {
	inEveryPairing(t, func(t *testing.T, p *peers) {
		p.publish(oneAnHour)
		result, err := p.session.CallTool(t.Context(), &mcp.CallToolParams{Name: "sdk__ask"})
		if p.clientModern != p.serverModern {
			contains(t, fmt.Sprint(err), map[bool]string{false: "only clients of MCP 2026-07-28", true: "multi-round-trip"}[p.clientModern])
			return
		}
		storetest.Must(t, err)
		equal(t, "result", result.Content[0].(*mcp.TextContent).Text, "decline tiny kept")
	})
}
