package upstream

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"toolgate/proxy/budget"
	"toolgate/proxy/internal/paging"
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
	var pages paging.Pages
	size := 0
	call.maxBytes = c.maxListBytes()
	// The pages count together, however small each is.
	var memory budget.Lease
	memory.Start(c.config.Budget, target.teamID)
	defer memory.ReleaseWith(ctx)
	for count := 1; ; count++ {
		reply, err := c.Exchange(budget.Unmarked(ctx), target, session, call)
		// An empty cursor is a valid one, but many servers send it to mean that there is no more.
		afterEmptyCursor := call.Params.Has("cursor") && call.Params.Text("cursor") == ""
		if err != nil && afterEmptyCursor && isAnswer(AsFailure(err)) {
			return list, nil
		}
		if err != nil {
			return list, err
		}
		failure := listFailure(reply, call.Method, key)
		switch {
		case failure == nil:
		case afterEmptyCursor:
			return list, nil
		case count == 1 && reply.Error != nil && reply.Error.Code == wire.CodeMethodNotFound:
			return Listing{Unsupported: true}, nil
		default:
			return list, failure
		}
		// One more than the limit shows that the list is too long, and a page of tiny items then takes no more memory than a full list.
		items := wire.FirstElements(reply.Result.Get(key), maxItems+1)
		next, more := wire.AsString(reply.Result.Get("nextCursor"))
		if pages.Repeats(items, next) {
			list.Looped = !afterEmptyCursor
			return list, nil
		}
		if err := memory.AddAnswer(int64(len(reply.Raw))); err != nil {
			return list, describe(ctx, err, 0)
		}
		list.Items = append(list.Items, items...)
		size += len(reply.Raw)
		list.TooLong = len(list.Items) > maxItems || count-1 > maxItems || size > call.maxBytes
		if !more || list.TooLong {
			return list, nil
		}
		call.Params = wire.Fields("cursor", wire.String(next))
	}
}

func (c *Client) maxListBytes() int {
	return min(cmp.Or(c.config.MaxListBytes, c.config.MaxMessageBytes), c.config.MaxMessageBytes)
}

// isAnswer reports whether the server itself refused the request, as opposed to its session, its credentials or the network.
func isAnswer(failure *Failure) bool {
	return failure.Status == http.StatusInternalServerError || (failure.Cause == NotMCP && failure.Status/100 == 4)
}

func listFailure(reply *wire.Reply, method, key string) error {
	if reply.Error != nil {
		return &Failure{Cause: NotMCP, What: fmt.Sprintf("refused %s: %.200q", method, reply.Error.Message)}
	}
	if reply.Result.Get(key) == nil {
		return &Failure{Cause: NotMCP, What: fmt.Sprintf("answered %s without a list", method)}
	}
	return nil
}
