package discovery

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"toolgate/models"
	"toolgate/proxy/internal/repair"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

const (
	listLife = 30 * 24 * time.Hour
	// maxListBytes is the largest list that is stored. The hub asks the server for a larger one each time.
	maxListBytes = 1 << 20
	// maxRepairNotices keeps a server with one fault in every tool from filling its page.
	maxRepairNotices = 20
)

// listName depends on the address and the connection, so a member never gets the list of another's.
func listName(target *upstream.Target, method string) string {
	return models.Digest(target.Key(), method)
}

// KnownList returns a server's prompts, resources or templates as discovery last saw them.
func KnownList(store *models.TeamStore, target *upstream.Target, method string) (items []wire.Value, known bool) {
	mark, err := store.Mark(models.ListMark, listName(target, method))
	if err != nil || mark.Value == "" {
		return nil, false
	}
	return wire.AsArray([]byte(mark.Value)), true
}

func (r *Result) storeLists(tx *models.TeamTx, serverID string) error {
	for method, items := range r.Lists {
		mark := models.Mark{Kind: models.ListMark, Name: listName(r.target, method), ServerID: serverID}
		valid := slices.DeleteFunc(slices.Clone(items), func(item wire.Value) bool { return !item.IsValid() })
		if list := wire.Array(valid...); len(list) <= maxListBytes {
			mark.Value = string(list)
		}
		stored, err := tx.Mark(mark.Kind, mark.Name)
		if err != nil && !errors.Is(err, models.ErrNotFound) {
			return err
		}
		if stored.Value == mark.Value && !stored.Expires.Passed(tx.Now.Add(listLife/2)) {
			continue
		}
		if err := tx.PutMark(mark, listLife); err != nil {
			return err
		}
	}
	return nil
}

// addRepairNotices tells the admin what the hub changes in the server's lists, or leaves out of them.
func (r *Result) addRepairNotices() {
	var leftOut, repaired []string
	for _, list := range []struct {
		method, what string
		items        []wire.Value
	}{
		{wire.ListTools, "tool", r.Tools},
		{wire.ListPrompts, "prompt", r.Lists[wire.ListPrompts]},
		{wire.ListResources, "resource", r.Lists[wire.ListResources]},
		{wire.ListTemplates, "resource template", r.Lists[wire.ListTemplates]},
	} {
		for _, item := range list.items {
			if wire.IsCrowded(item) {
				leftOut = append(leftOut, fmt.Sprintf("The hub leaves out a %s with over %d values.", list.what, wire.MaxWidth))
				continue
			}
			object := wire.AsObject(item)
			result := repair.Item(list.method, object)
			subject := fmt.Sprintf("the %s %.60q", list.what, object.Text("name"))
			problems := strings.Join(result.Problems, "; ")
			if result.Object == nil {
				leftOut = append(
					leftOut,
					fmt.Sprintf("The hub leaves out %s, because clients would refuse the whole list: %s.", subject, problems),
				)
			} else if problems != "" {
				repaired = append(repaired, fmt.Sprintf("The hub repairs %s, so that clients accept the list: %s.", subject, problems))
			}
		}
	}
	notices := slices.Concat(leftOut, repaired)
	if len(notices) > maxRepairNotices {
		more := fmt.Sprintf("The hub repairs or leaves out %d more.", len(notices)-maxRepairNotices)
		notices = append(notices[:maxRepairNotices], more)
	}
	r.Profile.Notices = append(r.Profile.Notices, notices...)
}
