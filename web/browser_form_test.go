package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// openForm is a page's form as a browser would send it.
type openForm struct {
	visitor *visitor
	page    string
	action  string
	values  url.Values
}

// openForm loads a page, and returns its form that has a button with this label.
func (v *visitor) openForm(path, button string) openForm {
	v.t.Helper()
	return v.formIn(v.visit(path).is(http.StatusOK), button)
}

// formIn returns the first form of an answer that has a button with this label.
func (v *visitor) formIn(page answer, button string) openForm {
	v.t.Helper()
	root, err := html.Parse(strings.NewReader(page.body))
	must(v.t, err)
	for node := range root.Descendants() {
		if node.DataAtom != atom.Button || strings.TrimSpace(textOf(node)) != button {
			continue
		}
		for form := range node.Ancestors() {
			if form.DataAtom == atom.Form {
				_, path, _ := strings.Cut(page.route, " ")
				action := cmp.Or(attribute(form, "action"), path)
				return openForm{visitor: v, page: path, action: action, values: formValues(form)}
			}
		}
	}
	v.t.Fatalf("%s has no form with the button %q: %.4000s", page.route, button, page.body)
	return openForm{}
}

func formValues(form *html.Node) url.Values {
	values := url.Values{}
	for field := range form.Descendants() {
		name := attribute(field, "name")
		kind := attribute(field, "type")
		switch {
		case name == "" || ((kind == "checkbox" || kind == "radio") && !hasAttribute(field, "checked")):
		case field.DataAtom == atom.Input:
			values.Add(name, attribute(field, "value"))
		case field.DataAtom == atom.Textarea:
			values.Add(name, strings.ReplaceAll(textOf(field), "\n", "\r\n"))
		case field.DataAtom == atom.Select:
			for option := range field.Descendants() {
				if option.DataAtom == atom.Option && (!values.Has(name) || hasAttribute(option, "selected")) {
					values.Set(name, attribute(option, "value"))
				}
			}
		}
	}
	return values
}

func hasAttribute(node *html.Node, name string) bool {
	return slices.ContainsFunc(node.Attr, func(attribute html.Attribute) bool { return attribute.Key == name })
}

func attribute(node *html.Node, name string) string {
	for _, each := range node.Attr {
		if each.Key == name {
			return each.Val
		}
	}
	return ""
}

func textOf(node *html.Node) string {
	var text strings.Builder
	for each := range node.Descendants() {
		if each.Type == html.TextNode {
			text.WriteString(each.Data)
		}
	}
	return text.String()
}

// set replaces a field's values. With none it unticks a box.
func (f openForm) set(name string, values ...string) openForm {
	f.values[name] = values
	return f
}

func (f openForm) send() answer {
	request := f.visitor.form(f.action, f.values)
	request.Header.Set("Origin", origin)
	request.Header.Set("Referer", origin+f.page)
	return f.visitor.send(request)
}
