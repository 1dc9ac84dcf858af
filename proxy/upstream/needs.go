package upstream

import (
	"context"
	"slices"
	"strings"

	"toolgate/proxy/budget"
	"toolgate/proxy/wire"
)

// unknownNeed is that of a tool which no single capability brings out.
const unknownNeed = "unknown"

// singleCapabilities are those that the hub can carry, each by its path.
var singleCapabilities = []struct{ need, declared string }{
	{"sampling", `{"sampling":{}}`},
	{"elicitation", `{"elicitation":{}}`},
	{"elicitation.url", `{"elicitation":{"url":{}}}`},
	{"roots", `{"roots":{}}`},
	{"extensions." + wire.AppsExtension, `{"extensions":{"` + wire.AppsExtension + `":{"mimeTypes":["text/html;profile=mcp-app"]}}}`},
}

// Declares reports whether a client's capabilities meet a need. Any meet the need "".
func Declares(capabilities wire.Object, need string) bool {
	outer, inner, nested := strings.Cut(need, ".")
	return need == "" || (capabilities.Has(outer) && (!nested || capabilities.Object(outer).Has(inner)))
}

// FindNeeds says, for each tool that a server keeps from a plain client, which
// capability brings it out. Most servers have none, which takes one more list to learn.
func (c *Client) FindNeeds(ctx context.Context, target *Target, found *Discovery, maxTools int) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(budget.Unmarked(ctx), discoveryTimeout)
	defer cancel()
	reached := *target
	reached.transport = found.Transport
	shownTo := func(capabilities string) (shown map[string]bool, err error) {
		session := Session{Revision: wire.RevisionModern}
		declared := wire.AsObject([]byte(capabilities))
		if found.Profile.LegacyRevision != "" {
			if session, _, err = c.Handshake(ctx, &reached, wire.RevisionLegacy, declared); err != nil {
				return nil, err
			}
			defer c.End(ctx, &reached, session)
		}
		list, err := c.List(ctx, &reached, session, Call{Method: wire.ListTools, Capabilities: declared}, "tools", maxTools)
		shown = map[string]bool{}
		for _, definition := range list.Items {
			shown[wire.AsObject(definition).Text("name")] = true
		}
		return shown, err
	}
	plain, err := shownTo(`{}`)
	withheld := slices.DeleteFunc(found.Names(), func(name string) bool { return plain[name] })
	if err != nil || len(withheld) == 0 {
		return nil, err
	}
	needs := map[string]string{}
	for _, single := range singleCapabilities {
		shown, err := shownTo(single.declared)
		if err != nil {
			return nil, err
		}
		for _, name := range withheld {
			if shown[name] && needs[name] == "" {
				needs[name] = single.need
			}
		}
	}
	// A tool that only the other revision lists was not withheld for any capability.
	capable, err := shownTo(everyCapability)
	for _, name := range withheld {
		if capable[name] && needs[name] == "" {
			needs[name] = unknownNeed
		}
	}
	return needs, err
}

// Names lists those of the tools.
func (d *Discovery) Names() []string {
	names := make([]string, len(d.Tools))
	for i, definition := range d.Tools {
		names[i] = wire.AsObject(definition).Text("name")
	}
	return names
}
