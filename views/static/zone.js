// Tells the server the browser's time zone. The server writes every time, so pages are complete without this.
"use strict";

function reportBrowserZone() {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const cookie = "toolgate_browser_zone=" + zone;
  const isStored = () => document.cookie.split("; ").includes(cookie);
  if (!zone || isStored()) return;
  const secure = location.protocol === "https:" ? "; secure" : "";
  document.cookie = `${cookie}; path=/; max-age=${400 * 24 * 60 * 60}; samesite=lax${secure}`;
  // Only pages that state their zone are loaded again, and none with a message that is shown once.
  const stated = document.querySelector("[data-zone]")?.dataset.zone;
  if (stated && stated !== zone && isStored() && !document.querySelector("#messages .notice")) location.reload();
}

reportBrowserZone();
document.getElementById("zones")?.append(...["UTC", ...Intl.supportedValuesOf("timeZone")].map((zone) => new Option(zone)));
