// The parts of a page that poll, which carry data-poll. A poll never leaves the page, says when it fails, and goes on trying.
"use strict";

const pollTimeout = 10000;
// A button that an update puts under the pointer waits this long before it can be pressed.
const pressDelay = 1500;

const isPoll = (event) => event.detail.elt?.hasAttribute?.("data-poll");

// troubles holds what is wrong with each part whose last poll failed.
const troubles = new Map();
const lostConnection = { text: "The connection to Toolgate is lost, so this page may be out of date. Trying again…" };
const signedOut = { text: "Your sign-in has ended, so this page is no longer updated.", signIn: true };
const refused = { text: "This page can no longer be updated. Reload it to see why." };

// The notice floats above the page, so that it moves nothing.
function showTrouble() {
  for (const part of troubles.keys()) if (!part.isConnected) troubles.delete(part);
  const trouble = [...troubles.values()].at(-1);
  const shown = document.getElementById("poll-trouble");
  if (shown?.firstChild.textContent === trouble?.text) return;
  shown?.remove();
  if (!trouble) return;
  const notice = Object.assign(document.createElement("div"), { id: "poll-trouble", className: "notice warn", role: "alert" });
  notice.append(Object.assign(document.createElement("p"), { textContent: trouble.text }));
  if (trouble.signIn) notice.append(signInLink());
  (document.querySelector("main") ?? document.body).append(notice);
}

function noteTrouble(part, trouble) {
  troubles.delete(part);
  if (trouble) {
    troubles.set(part, trouble);
  } else {
    // The connection and the sign-in are the same for all parts.
    for (const [other, known] of troubles) if (known !== refused) troubles.delete(other);
  }
  showTrouble();
}

function troubleWith(xhr) {
  if (xhr.status === 401 || xhr.getResponseHeader("HX-Redirect")?.startsWith("/login")) return signedOut;
  if (xhr.status >= 500 || xhr.status === 408) return lostConnection;
  // A refused form comes back as the part itself. Only an error is meant for the page's messages.
  return xhr.getResponseHeader("HX-Retarget") === "#messages" ? refused : null;
}

document.addEventListener("htmx:configRequest", (event) => {
  // A POST may be running a call, which can take longer.
  if (isPoll(event) && event.detail.verb === "get") event.detail.timeout = pollTimeout;
});

document.addEventListener("htmx:beforeRequest", (event) => {
  if (document.hidden && isPoll(event)) event.preventDefault();
});

for (const failure of ["htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(failure, (event) => {
    if (isPoll(event)) noteTrouble(event.detail.elt, lostConnection);
  });
}

document.addEventListener("htmx:beforeOnLoad", (event) => {
  if (!isPoll(event)) return;
  // A poll that is refused for its old token brings the new one, so the next poll will do.
  const renewed = event.detail.xhr.status === 403 && event.detail.xhr.getResponseHeader("Toolgate-Form-Token");
  const trouble = renewed ? null : troubleWith(event.detail.xhr);
  noteTrouble(event.detail.elt, trouble);
  if (trouble || renewed) event.preventDefault();
});

let pointer = null;
let beforeUpdate = null;
document.addEventListener("pointermove", (event) => { pointer = event; });

const buttonUnderPointer = () => pointer && document.elementFromPoint(pointer.clientX, pointer.clientY)?.closest("[data-poll] button");
const actionOf = (button) => button?.getAttribute("formaction") ?? button?.form?.action;
const keptBoxes = () => [...document.querySelectorAll("[data-keep-height]")];

document.addEventListener("htmx:beforeSwap", (event) => {
  if (!event.detail.shouldSwap || !event.target.hasAttribute("data-poll")) return;
  beforeUpdate = {
    xhr: event.detail.xhr,
    action: actionOf(buttonUnderPointer()),
    heights: new Map(keptBoxes().map((box) => [box.dataset.keepHeight, box.getBoundingClientRect().height])),
  };
});

// Each box keeps its height, so that those below it stay where they are.
document.addEventListener("htmx:afterSwap", (event) => {
  if (beforeUpdate?.xhr !== event.detail.xhr) return;
  for (const box of keptBoxes()) {
    const height = beforeUpdate.heights.get(box.dataset.keepHeight);
    if (height) box.style.height = height + "px";
  }
  const button = buttonUnderPointer();
  if (button && !button.disabled && actionOf(button) !== beforeUpdate.action) {
    button.disabled = true;
    setTimeout(() => { button.disabled = false; }, pressDelay);
  }
  beforeUpdate = null;
});

// What the user opens in a box may make it grow.
document.addEventListener("click", (event) => {
  if (event.target.closest("summary, label")) event.target.closest("[data-keep-height]")?.style.removeProperty("height");
});

// A phone's keyboard changes only the window's height, which leaves each box as it is.
let pageWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== pageWidth) for (const box of keptBoxes()) box.style.removeProperty("height");
  pageWidth = innerWidth;
});
