// Keeps a page's forms usable after its user has signed in again in another tab.
"use strict";

function adoptFormToken(token) {
  if (!token) return;
  for (const field of document.querySelectorAll("input[name=csrf]")) field.value = token;
}

document.addEventListener("htmx:beforeOnLoad", (event) => adoptFormToken(event.detail.xhr.getResponseHeader("Toolgate-Form-Token")));
