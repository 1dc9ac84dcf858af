package upstream

import (
	"context"
	"fmt"

	"toolgate/proxy/wire"
)

// Listing is all the pages of one of a server's lists.
type Listing struct {
	Items []wire.Value
	// Looped and TooLong say why the paging stopped early, if it did.
	Looped, TooLong bool
	// Unsupported says that the server lacks the method.
	Unsupported bool
}

// List gathers the array under key from every page. A server that lacks the
// method has an empty list.
func (c *Client) List(ctx context.Context, target *Target, session Session, call Call, key string, maxItems int) (Listing, error) {
	var list Listing
	cursors := map[string]bool{}
	size := 0
	for {
		reply, err := c.Exchange(ctx, target, session, call)
		if err != nil {
			return list, err
		}
		if reply.Error != nil && reply.Error.Code == wire.CodeMethodNotFound && len(cursors) == 0 {
			return Listing{Unsupported: true}, nil
		}
		if reply.Error != nil {
			return list, &Failure{Cause: NotMCP, What: fmt.Sprintf("refused %s: %.200q", call.Method, reply.Error.Message)}
		}
		if reply.Result.Get(key) == nil {
			return list, &Failure{Cause: NotMCP, What: fmt.Sprintf("answered %s without a list", call.Method)}
		}
		list.Items = append(list.Items, wire.AsArray(reply.Result.Get(key))...)
		size += len(reply.Raw)
		cursor := reply.Result.Text("nextCursor")
		list.Looped = cursors[cursor]
		// A page that came twice may have doubled the items.
		list.TooLong = !list.Looped && (len(list.Items) > maxItems || len(cursors) > maxItems || size > c.config.MaxMessageBytes)
		if cursor == "" || list.Looped || list.TooLong {
			return list, nil
		}
		cursors[cursor] = true
		call.Params = wire.Fields("cursor", wire.String(cursor))
	}
}
