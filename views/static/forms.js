// Keeps a page's forms usable after its user has signed in again in another tab.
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
