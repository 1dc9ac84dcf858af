package main

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

func openEditor(t *testing.T) (policyTeam, *browser, string) {
	m := newPolicyTeam(t)
	b := newBrowser(t)
	b.signIn(m.url, "owner@example.com")
	return m, b, m.url + "/t/" + m.slug
}

// setRow presses one of the buttons in a row of the policy's table.
func (b *browser) setRow(label, action string) {
	b.t.Helper()
	button := `document.querySelector('[role=group][aria-label="` + label + `"] [value=` + action + `]')`
	b.until("the button", `!document.querySelector(".htmx-settling") && (`+button+`.focus(), window.scrolled = scrollY, true)`)
	b.do("pressing Enter", chromedp.KeyEvent("\r"))
	b.until(
		"the row to change, and keep its place and the focus",
		button+`.ariaPressed === "true" && scrollY === scrolled && document.activeElement === `+button,
	)
}

// typeOver selects some of the policy's text, and types in its place.
func (b *browser) typeOver(old, text string) {
	b.t.Helper()
	b.until(
		old,
		`((e, at = e.value.indexOf("`+old+`")) => at >= 0 && (e.focus(), e.setSelectionRange(at, at + "`+old+
			`".length), true))(document.querySelector(".code-live textarea"))`,
	)
	b.do("typing", chromedp.KeyEvent(strings.ReplaceAll(text, "\n", "\r")))
}

func TestTheEditorFromTableToRollbackInABrowser(t *testing.T) {
	m, b, home := openEditor(t)
	for _, title := range []string{"milk", "secret plan", "[masked]"} {
		m.call("create_note", `{"title":"`+title+`"}`)
	}
	m.call("search_notes", `{}`)
	b.open(home + notesPolicy)
	b.setRow("search_notes", "deny")
	b.setRow("All destructive tools", "deny")
	b.sees("unpublished draft", "was allow", "Reset 1 exception")
	b.inspect("policy-table")
	contains(t, m.call("search_notes", `{}`), "ran search_notes")

	b.press("create_note")
	b.until("only comparisons for text", `document.querySelector("#operator [value=gt]").disabled`)
	b.until("the schema's argument", `document.querySelector("#argument option").text === "title (optional string)"`)
	b.choose("#operator", "matches")
	b.fill("#value", "(")
	b.press("Add to draft")
	b.sees("The condition was not added")
	b.choose("#operator", "contains")
	b.fill("#value", "secret")
	b.press("Add to draft")
	b.sees(`args.title.contains("secret")`)
	b.inspect("policy-rule")

	b.press("Text")
	contains(t, b.text("textarea"), "# for whatever no rule below covers", "search_notes:")
	b.typeOver("unreviewed: hold", "unreviwed: hold")
	b.sees("Draft saved. 1 problem.")
	b.until(
		"the problem at its line",
		`document.querySelector(".code-number.code-problem").innerText === "4" && document.querySelector(".syntax-key")`,
	)
	b.inspect("policy-text")
	b.press("Review and publish")
	b.sees("cannot be published yet")
	b.press("line 4")
	b.typeOver("unreviwed", "unreviewed")
	b.do("pressing Ctrl+Enter", chromedp.KeyEvent("\r", chromedp.KeyModifiers(chromedp.ModifierCtrl)))
	b.sees("3 calls that ran would now be denied", "1 call cannot be evaluated", "What changes for 3 tools")
	b.inspect("policy-review")

	b.press("create_note")
	b.sees("secret plan")
	b.press("Make a policy test")
	b.sees("The call is a test in your draft", "expects allow")
	b.typeOver("expect: allow", "expect: deny")
	b.press("Review and publish")
	b.sees("Publish version 2")
	b.fill("#note", "No secrets")
	b.press("Publish version 2")
	b.sees("Version 2 is active")
	contains(t, m.call("create_note", `{"title":"secret"}`), "Policy violation:")

	b.press("History")
	b.sees("No secrets", "owner@example.com")
	b.inspect("policy-history")
	b.press("Version 2")
	contains(t, b.text(".diff ins"), "action: deny")
	b.inspect("policy-version")
	b.press("History")
	b.press("Roll back to version 1")
	b.sees("Nothing has changed yet", "What gets looser")
	b.press("Roll back to version 1")
	contains(t, m.call("create_note", `{"title":"secret"}`), "ran create_note")

	b.press("Recipes")
	b.sees("Only main and master count as protected")
	b.inspect("policy-recipes")
	b.press("Suggest from history")
	contains(t, b.text("textarea"), "Drafted from recorded calls", "create_note:")
}

func TestCrossedEditsInABrowserLoseNothing(t *testing.T) {
	m, b, home := openEditor(t)
	publish := func(text string) { m.api(200, "PUT "+notesPolicy, text) }
	publish("description: first\ndefault: deny\ntools: {}\n")
	b.open(home + notesPolicy + "/text")
	b.typeOver("first", "mine")
	b.press("Review and publish")
	b.sees("Publish version 3")
	publish("description: first\ndefault: deny\ntools: {list_notes: {}}\n")
	b.press("Publish version 3")
	b.sees("published version 3 while you were editing")
	contains(t, b.text("#crossed ins"), "list_notes")
	b.inspect("policy-conflict")
	b.press("Merge into my draft")
	b.press("Publish version 4")
	m.says(200, "GET "+notesPolicy, "", "description: mine", "list_notes")

	b.press("Text")
	publish("description: theirs\ndefault: deny\ntools: {list_notes: {}}\n")
	b.typeOver("mine", "mine again")
	b.sees("published version 5 while you were editing")
	b.press("See what changed")
	b.press("Merge into my draft")
	contains(t, b.text("textarea"), "description: mine again\n=======\ndescription: theirs")
	b.sees("two people changed these lines")
}

func TestNamedPoliciesAndTheBaselineInABrowser(t *testing.T) {
	m, b, home := openEditor(t)
	b.open(home + "/policies")
	b.fill("#name", "bots")
	b.press("Create policy")
	b.setRow("All read tools", "deny")
	b.press("Review and publish")
	b.press("Publish version 2")
	b.press("Assigned")
	b.press("writer")
	b.press("Save assignments")
	b.inspect("policy-holders")
	contains(t, m.call("list_notes", `{}`), "Policy violation:")
	b.sees("still assigned to writer")

	b.press("Policies")
	b.inspect("policy-list")
	b.press("Baseline")
	b.setRow("create_note", "deny")
	b.inspect("policy-baseline")
	b.press("Review and publish")
	b.sees("notes, bots policy", "notes, default policy")
	b.press("Publish version 1")
	contains(t, m.call("create_note", `{}`), "Policy violation:")
}

func TestBackAndASecondTabLoseNoPolicyEditInABrowser(t *testing.T) {
	m, b, home := openEditor(t)
	b.open(home + notesPolicy + "/text")
	b.typeOver("Each call", "Every tool")
	b.press("Table")
	b.setRow("search_notes", "deny")
	b.eval("history.back()")
	b.until("the text", `document.querySelector(".code-live textarea")`)
	b.press("Save draft")
	contains(t, b.text("textarea"), "Every tool", "search_notes: {action: deny}")

	// What a second tab would send.
	b.eval(`fetch(location.pathname.replace("/text", "/edit"), {method: "POST", body: new URLSearchParams(
		[...new FormData(document.querySelector("#policy-text"))].concat([["op", "set_action"], ["tool", "list_notes"], ["action", "deny"]])
	)}).then(() => window.edited = true), ""`)
	b.until("the other tab's edit", "window.edited")
	b.typeOver("Every tool", "Any tool")
	b.sees("Not saved, but your text is still here")
	b.press("Save draft")
	contains(t, b.text("#stored-draft"), "list_notes", "Any tool")
	b.inspect("policy-stale-text")

	m.api(201, "POST /servers/notes/policies", `{"name":"bots","text":"default: allow\nmode: observe"}`)
	m.api(200, "PUT /servers/notes/policies/bots/assignments", `{"agents":["`+m.agent.ID+`"]}`)
	b.press("Replace my draft")
	b.press("Table")
	b.until("the Hide button", `((e) => e && (e.click(), true))(document.querySelector("[aria-label=search_notes] [value=hide]"))`)
	b.press("Unhide")
	b.until("the rule from before", `document.querySelector('[aria-label=search_notes] [value=deny]').ariaPressed === "true"`)
	b.open(home + "/tools")
	b.press("delete_note")
	b.sees("Named policies that differ")
	b.inspect("tool-named-policies")
	b.press("Deny now")
	b.sees("Stopped in every policy")
	contains(t, m.call("delete_note", `{}`), "Policy violation:")
}
