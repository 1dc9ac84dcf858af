package clientconfig

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"toolgate/proxy/wire"
)

// vacancy is a list that lost an entry, with the indent that its entries had.
type vacancy struct {
	list   *hujson.Object
	indent string
}

// takeOut removes the imported entries. Projects' lists come last in what it returns.
func (c *Config) takeOut(imported []Entry) (vacancies []vacancy) {
	for _, list := range c.lists {
		indent := indentOf(list)
		before := len(list.Members)
		list.Members = slices.DeleteFunc(list.Members, func(member hujson.ObjectMember) bool {
			return slices.ContainsFunc(imported, func(e Entry) bool { return e.is(member) })
		})
		if len(list.Members) < before {
			vacancies = append(vacancies, vacancy{list, indent})
		}
	}
	return vacancies
}

// placeHub makes each list that lost an entry reach the hub, and returns the names that the hub has in the file.
// With a nil hub, it copies the entry that the file has for it.
func (c *Config) placeHub(vacancies []vacancy, hub wire.Object) (names []string) {
	free := c.freeHubName(func(name string) bool {
		return slices.ContainsFunc(c.lists, func(list *hujson.Object) bool { return hasMember(list, name) })
	})
	own := Entry{key: free}
	switch at := slices.IndexFunc(c.Entries, func(e Entry) bool { return e.Name == c.HubEntry }); {
	case hub != nil:
		c.hubURL = addressOf(hub)
		own.definition = string(plain(hujson.Value{Value: parsed(hub.JSON())}))
		if len(vacancies) == 0 {
			vacancies = []vacancy{{c.lists[0], indentOf(c.lists[0])}}
		}
	case c.HubEntry != "" && at >= 0:
		own = c.Entries[at]
	default:
		return nil
	}
	names = []string{own.key}
	for _, v := range vacancies {
		if c.reaches(v.list, own) {
			continue
		}
		name := own.key
		if hasMember(v.list, name) {
			name = free
		}
		v.insert(name, wire.Value(own.definition))
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// reaches reports whether a list has an entry. A project also has the top-level ones whose names it does not use itself.
func (c *Config) reaches(list *hujson.Object, entry Entry) bool {
	if slices.ContainsFunc(list.Members, entry.is) {
		return true
	}
	if !slices.Contains(c.projectLists, list) || hasMember(list, entry.key) {
		return false
	}
	return slices.ContainsFunc(lookUp(&c.root, ClaudeCode.ListKey()), func(value *hujson.Value) bool {
		top, isObject := value.Value.(*hujson.Object)
		return isObject && slices.ContainsFunc(top.Members, entry.is)
	})
}

func (v vacancy) insert(name string, definition wire.Value) {
	_ = definition.Indent(jsontext.WithIndent("  "), jsontext.WithIndentPrefix(v.indent)) // it is valid, having been parsed
	entry, _ := hujson.Parse(append([]byte(" "), bytes.TrimSpace(definition)...))
	key := hujson.Value{BeforeExtra: hujson.Extra("\n" + v.indent), Value: hujson.String(name)}
	v.list.Members = slices.Insert(v.list.Members, 0, hujson.ObjectMember{Name: key, Value: entry})
}
