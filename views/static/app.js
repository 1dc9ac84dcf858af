// Small comforts. Every page works without them.
"use strict";

async function copy(button) {
  const source = document.getElementById(button.dataset.copy);
  try {
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from pages on plain HTTP.
    getSelection().selectAllChildren(source);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  setTimeout(() => { button.textContent = "Copy"; }, 1500);
}

// Each step of a search asks for the next, so dropping the answer that is under way ends them all.
function stopSearch(button) {
  const search = button.closest("[data-search]");
  search.addEventListener("htmx:beforeSwap", (event) => event.preventDefault());
  search.querySelector("[role=status]").append(" Stopped.");
  button.remove();
}

function showConnectionTrouble(event) {
  const messages = document.getElementById("messages");
  if (!messages || event.target.hasAttribute("data-poll")) return;
  const notice = document.createElement("div");
  notice.className = "notice bad";
  notice.textContent = "Toolgate did not answer. Check your connection and try again.";
  messages.replaceChildren(notice);
}

document.addEventListener("htmx:sendError", showConnectionTrouble);
document.addEventListener("htmx:responseError", showConnectionTrouble);

// An error takes the place of the page's messages, whatever the request meant to pick.
document.addEventListener("htmx:beforeSwap", (event) => {
  if (event.detail.xhr.getResponseHeader("HX-Retarget") === "#messages") event.detail.selectOverride = ".notice";
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-copy]");
  if (button) copy(button);
  if (!event.target.closest(".team")) document.querySelector(".team[open]")?.removeAttribute("open");
  if (event.target.matches("[data-stop]")) stopSearch(event.target);
});

document.addEventListener("change", (event) => {
  if (event.target.matches("form[data-autosubmit] select")) event.target.form.requestSubmit();
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") return;
  if (form.hasAttribute("aria-busy") || (form.dataset.confirm && !confirm(form.dataset.confirm))) {
    event.preventDefault();
  } else if (!form.hasAttribute("data-download")) {
    form.setAttribute("aria-busy", "true");
  }
});

// The back button can bring back a page whose form was on its way.
addEventListener("pageshow", (event) => {
  for (const form of document.querySelectorAll("form[aria-busy]")) form.removeAttribute("aria-busy");
  // A filter shows what the rows were picked by, not what was chosen in it on the way out.
  for (const form of document.querySelectorAll("form[data-autosubmit]")) {
    form.autocomplete = "off";
    if (event.persisted) form.reset();
  }
});
