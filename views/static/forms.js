// Keeps a page's forms usable, and what was entered in them, across a new sign-in or another form's post.
"use strict";

function adoptFormToken(token) {
  if (!token) return;
  for (const field of document.querySelectorAll("input[name=csrf]")) field.value = token;
}

function signInLink() {
  return Object.assign(document.createElement("a"), { href: "/login", target: "_blank", textContent: "Sign in in a new tab" });
}

document.addEventListener("htmx:beforeOnLoad", (event) => adoptFormToken(event.detail.xhr.getResponseHeader("Toolgate-Form-Token")));

// A field marked data-draft keeps its text in this tab while the user sends another form or reloads.
for (const field of document.querySelectorAll("[data-draft]")) field.value ||= sessionStorage.getItem(field.id) ?? "";
document.addEventListener("input", ({ target }) => {
  if (target.hasAttribute("data-draft")) sessionStorage.setItem(target.id, target.value);
});

// Sending one form loads the page again, so what was entered in its other forms is carried over, apart from credentials.
const carriedKey = "unsent-fields";
const notCarried = "[type=password], [type=hidden], [name=headers], [name=url], [name=config], [name=confirm]";
const entered = new Set();
const isBox = (field) => field.type === "checkbox" || field.type === "radio";
const stateOf = (field) => (isBox(field) ? field.checked : field.value);

function carriedFields() {
  const forms = document.querySelectorAll("main form[method=post]:not([data-editor], [hx-trigger], [data-poll] form)");
  return [...forms].flatMap((form) => [...form.querySelectorAll(`:is(input, select, textarea):not(${notCarried})`)]);
}

function fieldKey(field) {
  const action = field.form.getAttribute("action") ?? location.pathname;
  return JSON.stringify([action, field.form.querySelector("[name=op]")?.value, field.name, isBox(field) && field.value]);
}

// The note keeps a restored choice from passing for a saved one.
function noteUnsent(form) {
  if (form.querySelector("[data-unsent]")) return;
  const note = Object.assign(document.createElement("p"), { className: "notice warn", textContent: "Your changes here have not been sent yet." });
  note.dataset.unsent = "";
  form.append(note);
}

function restoreFields() {
  const carried = new Map(JSON.parse(sessionStorage.getItem(carriedKey) ?? "[]"));
  sessionStorage.removeItem(carriedKey);
  for (const field of carried.size > 0 ? carriedFields() : []) {
    const state = carried.get(fieldKey(field));
    if (state === undefined || state === stateOf(field)) continue;
    field[isBox(field) ? "checked" : "value"] = state;
    field.closest("details")?.setAttribute("open", "");
    entered.add(field);
    noteUnsent(field.form);
  }
}

document.addEventListener("input", ({ target }) => entered.add(target));
addEventListener("submit", ({ target, defaultPrevented }) => {
  if (defaultPrevented || !target.matches("main form[method=post]:not([data-download])")) return;
  const others = carriedFields().filter((field) => entered.has(field) && field.form !== target);
  sessionStorage.setItem(carriedKey, JSON.stringify(others.map((field) => [fieldKey(field), stateOf(field)])));
});
restoreFields();
