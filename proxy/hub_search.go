package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"toolgate/models"
	"toolgate/proxy/internal/snapshot"
	"toolgate/proxy/internal/toolsearch"
	"toolgate/proxy/wire"
)

// The two tools that an agent in search mode gets on the hub. No server's tool can have these names there, since they lack a server.
const (
	searchTools = "search_tools"
	callTool    = "call_tool"
)

const (
	defaultMatches = 5
	maxMatches     = 20
	maxQueryBytes  = 1000
	// maxServerListBytes keeps the list of two tools under 4 kB, however many servers there are.
	maxServerListBytes = 2000
)

const searchSchema = `{"type":"object","properties":{` +
	`"query":{"type":"string","description":"The task in a few plain words, with the service if you know it. Or a tool's name."},` +
	`"limit":{"type":"integer","minimum":1,"maximum":20,"description":"How many tools to return. The default is 5."}},"required":["query"]}`

const callSchema = `{"type":"object","properties":{` +
	`"name":{"type":"string","description":"The tool's name, exactly as search_tools returned it."},` +
	`"arguments":{"type":"object","additionalProperties":true,"description":"The arguments, as the tool's inputSchema describes them."}},` +
	`"required":["name"]}`

// listSearchTools names the servers, so that the model knows what is worth searching for.
func (h hub) listSearchTools() wire.Object {
	var slugs []string
	for _, server := range h.snapshot.ServersFor(h.agent) {
		slugs = append(slugs, server.Slug)
	}
	description := "Find the tools for a task. Returns the best matches with their input schemas; run one with call_tool. " +
		"If none fits, search again with other words. The servers are: " + models.Storable(strings.Join(slugs, ", "), maxServerListBytes)
	search := wire.Fields("name", wire.String(searchTools)).
		With("description", wire.String(description)).
		With("inputSchema", wire.Value(searchSchema)).
		With("annotations", wire.Value(`{"readOnlyHint":true,"openWorldHint":false}`))
	call := wire.Fields("name", wire.String(callTool)).
		With("description", wire.String("Run a tool that search_tools has returned.")).
		With("inputSchema", wire.Value(callSchema))
	return h.uncached(wire.Fields("tools", wire.Array(search.JSON(), call.JSON())))
}

// serveSearchMode answers a call of one of the two tools. For any other agent they are unknown names.
func (h hub) serveSearchMode(ctx context.Context) error {
	// The ledger checks a call's snapshot, but nothing else would check a search's.
	if h.message.Name == searchTools || !h.agent.ToolSearch {
		if err := h.verify(ctx); err != nil {
			return storeDenial(h.request, err)
		}
	}
	switch {
	case !h.agent.ToolSearch:
		return h.serveCall(ctx)
	case h.message.Name == searchTools:
		return h.search(ctx)
	}
	if problem := h.unwrapCall(); problem != "" {
		if err := h.recordRefusal(ctx, RuleMalformed, problem, h.message.Raw); err != nil {
			return err
		}
		h.answer(wire.ToolError(problem + " The call was not made."))
		return nil
	}
	err := h.serveCall(ctx)
	// A wrong name or argument is the model's to correct, and clients hide protocol errors from it.
	refused, ok := errors.AsType[*refusal](err)
	if ok && refused.status == http.StatusOK && refused.failure.Code == wire.CodeInvalidParams {
		h.answer(wire.ToolError(asSentence(refused.failure.Message) + " search_tools gives each tool's name and schema."))
		return nil
	}
	return err
}

// unwrapCall makes the message that of the real tool, so that what is judged and recorded is what is sent. It returns what is wrong, or "".
func (h hub) unwrapCall() (problem string) {
	wrapper := wire.AsObject(h.message.Arguments)
	for _, member := range wrapper {
		if member.Name != "name" && member.Name != "arguments" {
			return fmt.Sprintf("call_tool takes only name and arguments. Put %.80q inside arguments.", member.Name)
		}
	}
	name := wrapper.Text("name")
	if name == "" || strings.Contains(name, "\x00") {
		return "call_tool needs a name, as search_tools returned it."
	}
	arguments := wrapper.Get("arguments")
	// Some models write an object without a schema as text.
	if text, isText := wire.AsString(arguments); isText {
		arguments = wire.Value(cmp.Or(strings.TrimSpace(text), "{}"))
		if err := wire.CheckJSON(arguments, h.proxy.Limits.JSONDepth); err != nil {
			return "The arguments are not strict JSON: " + err.Error() + "."
		}
	}
	if !wrapper.Has("arguments") {
		arguments = wire.Value("{}")
	}
	if arguments.Kind() != '{' {
		return "The arguments must be an object."
	}
	h.message.Name = name
	h.message.Arguments = arguments
	h.message.Params = h.message.Params.With("name", wire.String(name)).With("arguments", arguments)
	h.unwrapped = true
	return ""
}

func (h hub) search(ctx context.Context) error {
	arguments := wire.AsObject(h.message.Arguments)
	query := strings.TrimSpace(arguments.Text("query"))
	limit := defaultMatches
	if arguments.Has("limit") {
		number, _ := strconv.ParseFloat(strings.Trim(string(arguments.Get("limit")), `"`), 64) // 0 if it is no number
		limit = 0
		if number >= 1 {
			limit = int(min(number, maxMatches))
		}
	}
	if query == "" || len(query) > maxQueryBytes || limit < 1 {
		const usage = "search_tools needs a query of at most %d bytes, and takes a limit from 1 to %d."
		h.answer(wire.ToolError(fmt.Sprintf(usage, maxQueryBytes, maxMatches)))
		return nil
	}
	if err := h.refreshTools(ctx); err != nil {
		return err
	}
	matches, err := h.bestTools(ctx, query, limit)
	if err != nil {
		return err
	}
	const searchCopies = 4
	var definitions []wire.Value
	for _, definition := range h.definitionsOf(matches) {
		if err := h.memory.AddWork(searchCopies * int64(definition.Len())); err != nil {
			h.answer(wire.ToolError(fmt.Sprintf("The tools were not returned, because %v. Try again in a moment.", err)))
			return nil
		}
		definitions = append(definitions, definition.Join())
	}
	found := wire.Fields("tools", wire.Array(definitions...))
	if len(matches) == 0 {
		found = found.With("note", wire.String("No tool matches. Try other words, or a server's name."))
	}
	text := wire.Fields("type", wire.String("text")).With("text", wire.String(string(found.JSON())))
	h.answer(wire.Fields("content", wire.Array(text.JSON())).With("structuredContent", found.JSON()))
	return nil
}

// bestTools searches the very tools that the full list would have. One that the query names exactly comes first.
func (h hub) bestTools(ctx context.Context, query string, limit int) (best []*snapshot.Tool, err error) {
	servers := h.snapshot.ServersFor(h.agent)
	scopes := make([]toolsearch.Scope, len(servers))
	for i, server := range servers {
		offered, err := h.toolsOf(ctx, server)
		if err != nil {
			return nil, err
		}
		scopes[i] = toolsearch.Scope{Visible: make([]bool, len(server.Tools))}
		for _, tool := range offered {
			scopes[i].Visible[tool.Position] = true
			// A single word is a subject, even if a tool has it as its name.
			if query == tool.HubName || query == tool.Name && strings.ContainsAny(query, "_-") {
				best = append(best, tool)
			}
		}
	}
	defer h.takeTurn()()
	for i, server := range servers {
		scopes[i].Index = server.SearchIndex()
	}
	for _, hit := range toolsearch.Search(scopes, query, limit) {
		if tool := servers[hit.Scope].Tools[hit.Tool]; !slices.Contains(best, tool) {
			best = append(best, tool)
		}
	}
	return best[:min(len(best), limit)], nil
}

func isSearchMode(message *wire.Request) bool {
	return message.Method == wire.CallTool && (message.Name == searchTools || message.Name == callTool)
}
