// The policy's text view. The textarea stays the only input, so undo, find, screen
// readers and plain form posts work as ever; its letters are drawn again, in colour,
// on a layer behind it. Only the lines in sight are drawn.
import { highlight } from "./editor-highlight.js";

const saveDelay = 500;
const retryDelay = 3000;
const longestColoured = 4000;
const indent = "  ";
const invisible = /[\p{Cf}\p{Cc}\p{Zl}\p{Zp}\p{Zs}]/gu;

function element(className, text = "") {
  const made = document.createElement("span");
  made.className = className;
  made.textContent = text;
  return made;
}

function hiddenCharacters(line) {
  const found = [...line.matchAll(invisible)].map((match) => match[0]).filter((c) => c !== " " && c !== "\t");
  return [...new Set(found)].map((c) => "U+" + c.codePointAt(0).toString(16).toUpperCase().padStart(4, "0"));
}

class Editor {
  constructor(form) {
    this.form = form;
    this.box = form.querySelector(".editor");
    this.input = this.box.querySelector("textarea");
    this.status = form.querySelector("[data-status]");
    this.list = form.querySelector("[data-remarks]");
    this.layer = element("code-layer");
    this.gutter = element("code-gutter");
    for (const part of [this.layer, this.gutter]) part.setAttribute("aria-hidden", "true");
    this.box.prepend(this.layer, this.gutter);
    this.box.classList.add("code-live");
    // A browser may restore typed text after Back, which the server has not seen.
    this.saved = form.hasAttribute("data-unsaved") ? null : this.input.defaultValue;
    this.lines = this.input.value.split("\n");
    this.readRemarks();
    this.listen();
    if (this.unsaved) this.changed();
    this.followHash();
  }

  get unsaved() {
    return this.input.value !== this.saved;
  }

  listen() {
    this.input.addEventListener("input", () => this.changed());
    this.input.addEventListener("scroll", () => this.draw());
    this.input.addEventListener("keydown", (event) => this.key(event));
    new ResizeObserver(() => this.draw()).observe(this.input);
    addEventListener("hashchange", () => this.followHash());
    addEventListener("beforeunload", (event) => this.unsaved && !this.submitting && event.preventDefault());
    // A form names the draft that it replaces, so it waits for a save that is under way to rename it.
    addEventListener("submit", async (event) => {
      if (!this.sending || !event.target.querySelector("[data-draft-digest]")) return;
      event.preventDefault();
      clearTimeout(this.timer);
      await this.saving;
      event.target.requestSubmit(event.submitter);
    }, { capture: true });
    // Only this form, which carries the text, and Discard may leave it unsaved.
    addEventListener("submit", ({ target, defaultPrevented }) => {
      this.submitting ||= !defaultPrevented && target.matches("[data-editor], [action$='/discard']");
    });
    addEventListener("pageshow", () => (this.submitting = false));
    this.list.addEventListener("click", (event) => {
      const remark = event.target.closest("a")?.closest("[data-line]");
      if (!remark) return;
      event.preventDefault();
      this.goTo(+remark.dataset.line, +remark.dataset.column);
    });
    // A link out of the editor waits for the draft to be saved.
    document.addEventListener("click", async (event) => {
      const link = event.target.closest("a[href]");
      if (!link || event.defaultPrevented || !this.unsaved || event.metaKey || event.ctrlKey || link.target) return;
      event.preventDefault();
      await this.save();
      location.assign(link.href);
    });
  }

  changed() {
    const before = this.lines;
    this.lines = this.input.value.split("\n");
    // Remarks move with their lines until the next check.
    const first = before.findIndex((line, i) => line !== this.lines[i]);
    for (const remark of this.remarks) {
      if (first >= 0 && remark.line > first + 1) remark.line += this.lines.length - before.length;
    }
    this.showStatus("Editing…");
    this.draw();
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.save(), saveDelay);
  }

  // Saves run one at a time, so an older text never lands after a newer one.
  save() {
    clearTimeout(this.timer);
    this.saving = Promise.resolve(this.saving).then(() => this.send());
    return this.saving;
  }

  async send() {
    if (this.submitting) return;
    const text = this.input.value;
    this.sending = true;
    try {
      const response = await this.post();
      if (response.status === 401) return this.retryLater("Your sign-in has ended.", signInLink());
      if (response.status >= 500) return this.retryLater(`Toolgate answered ${response.status}. Trying again…`);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      const checked = page.querySelector("[data-checked]");
      if (response.status === 409) throw new Error("Your draft was changed in the table or in another tab. Press Save draft to compare.");
      if (!response.ok || !checked) throw new Error(page.querySelector("p")?.textContent ?? `Toolgate answered ${response.status}.`);
      this.saved = text;
      for (const field of document.querySelectorAll("[data-draft-digest]")) field.value = checked.dataset.digest;
      if (this.unsaved) return;
      this.list.replaceChildren(checked);
      this.showStatus(checked.dataset.checked);
      this.readRemarks();
      this.draw();
    } catch (error) {
      if (error instanceof TypeError) this.retryLater("Toolgate cannot be reached. Trying again…");
      else this.showUnsaved(error.message);
    } finally {
      this.sending = false;
    }
  }

  // A save that is refused for the token of an earlier sign-in brings the new one.
  async post() {
    const once = () => fetch(this.form.dataset.editor, {
      method: "POST", body: new URLSearchParams(new FormData(this.form)), redirect: "error",
    });
    const response = await once();
    const token = response.status === 403 && response.headers.get("Toolgate-Form-Token");
    if (!token) return response;
    adoptFormToken(token);
    return once();
  }

  showStatus(text) {
    this.status.textContent = text;
    this.status.classList.remove("field-error");
  }

  showUnsaved(why, ...more) {
    this.status.replaceChildren(`Not saved, but your text is still here. ${why} `, ...more);
    this.status.classList.add("field-error");
  }

  retryLater(why, ...more) {
    // Writing the same message again would have a screen reader repeat it, and take the focus from its link.
    if (!this.status.textContent.includes(why)) this.showUnsaved(why, ...more);
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.save(), retryDelay);
  }

  readRemarks() {
    this.remarks = [...this.list.querySelectorAll("[data-line]")].map((item) => ({
      line: +item.dataset.line, column: +item.dataset.column, kind: item.dataset.kind,
      message: item.querySelector("[data-message]").textContent,
    }));
    this.input.setAttribute("aria-invalid", this.remarks.some((remark) => remark.kind === "problem"));
  }

  get lineHeight() {
    return parseFloat(getComputedStyle(this.input).lineHeight);
  }

  draw() {
    const { scrollTop, scrollLeft, clientHeight } = this.input;
    const height = this.lineHeight;
    const first = Math.max(0, Math.floor(scrollTop / height) - 1);
    const rows = this.lines.slice(first, first + Math.ceil(clientHeight / height) + 2).map((text, i) => this.row(text, first + i + 1));
    this.layer.replaceChildren(...rows.map((row) => row.line));
    this.gutter.replaceChildren(...rows.map((row) => row.number));
    this.box.style.setProperty("--code-x", `${-scrollLeft}px`);
    this.box.style.setProperty("--code-y", `${first * height - scrollTop}px`);
  }

  row(text, number) {
    const hidden = hiddenCharacters(text);
    const remark = this.remarks.find((r) => r.line === number) ??
      (hidden.length > 0 && { kind: "notice", message: `contains the invisible ${hidden.join(", ")}` });
    const kind = remark ? ` code-${remark.kind}` : number === this.marked ? " code-marked" : "";
    const line = element("code-line" + kind);
    for (const [piece, part] of text.length > longestColoured ? [["", text]] : highlight(text)) {
      line.append(piece ? element("syntax-" + piece, part) : part);
    }
    if (remark) line.append(element("code-remark", remark.message));
    return { line, number: element("code-number" + kind, number) };
  }

  followHash() {
    const line = /^#L(\d+)$/.exec(location.hash)?.[1];
    if (line) this.goTo(+line, 1);
  }

  goTo(line, column) {
    this.marked = Math.min(Math.max(line, 1), this.lines.length);
    const start = this.lines.slice(0, this.marked - 1).reduce((sum, text) => sum + text.length + 1, 0);
    const at = start + [...this.lines[this.marked - 1]].slice(0, Math.max(column - 1, 0)).join("").length;
    this.input.setSelectionRange(at, at);
    this.input.focus();
    this.input.scrollTop = (this.marked - 1) * this.lineHeight - this.input.clientHeight / 3;
    this.draw();
  }

  // Tab is left alone, so that the keyboard can always leave the editor.
  key(event) {
    const command = event.metaKey || event.ctrlKey;
    if (event.isComposing || event.altKey) return;
    if (command && event.key === "s") this.save();
    else if (command && event.key === "Enter") this.form.requestSubmit(document.querySelector("[data-review]"));
    else if (command && event.key === "]") this.changeLines((lines) => lines.map((line) => line && indent + line));
    else if (command && event.key === "[") this.changeLines((lines) => lines.map((line) => line.replace(/^ {1,2}/, "")));
    else if (command && event.key === "/") this.changeLines(toggleComments);
    else if (!command && event.key === "Enter") this.newLine();
    else return;
    event.preventDefault();
  }

  newLine() {
    const before = this.input.value.slice(this.lineStart, this.input.selectionStart);
    const lead = /^ *(- )?/.exec(before)[0].length;
    this.type("\n" + " ".repeat(lead) + (/[:{[]\s*$/.test(before) ? indent : ""));
    const below = this.input.value.slice(0, this.input.selectionStart).split("\n").length + 1;
    this.input.scrollTop = Math.max(this.input.scrollTop, below * this.lineHeight - this.input.clientHeight);
  }

  get lineStart() {
    return this.input.value.slice(0, this.input.selectionStart).lastIndexOf("\n") + 1;
  }

  changeLines(change) {
    const { value, selectionStart, selectionEnd } = this.input;
    const start = this.lineStart;
    const end = (value + "\n").indexOf("\n", Math.max(selectionStart, selectionEnd - 1));
    const text = change(value.slice(start, end).split("\n")).join("\n");
    if (text === value.slice(start, end)) return;
    this.input.setSelectionRange(start, end);
    this.type(text);
    const caret = Math.max(start, selectionStart + text.length - (end - start));
    if (selectionStart === selectionEnd) this.input.setSelectionRange(caret, caret);
    else this.input.setSelectionRange(start, start + text.length);
  }

  // execCommand is old, but the only way to change a textarea that undo remembers.
  type(text) {
    if (document.execCommand("insertText", false, text)) return;
    this.input.setRangeText(text, this.input.selectionStart, this.input.selectionEnd, "end");
    this.changed();
  }
}

function toggleComments(lines) {
  const commented = lines.every((line) => /^\s*(#|$)/.test(line));
  return lines.map((line) => (commented ? line.replace(/# ?/, "") : line.replace(/^\s*(?=\S)/, "$&# ")));
}

for (const form of document.querySelectorAll("form[data-editor]")) new Editor(form);
