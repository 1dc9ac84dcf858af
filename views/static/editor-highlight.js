// Colours one line of a policy, YAML or JSON. It only splits the line: the pieces
// always join up to it again, which keeps them under the textarea's own letters.

const verdicts = { allow: "allow", deny: "deny", require_approval: "approval" };
const quoted = /"(?:[^"\\]|\\.)*"?|'(?:[^']|'')*'?/y;
const plainInBlock = /(?:[^\s:]|:(?=\S)|\s+(?=[^\s#]))+/y;
const plainInFlow = /(?:[^\s:,{}[\]]|:(?=[^\s,{}[\]])|\s+(?=[^\s#,{}[\]]))+/y;
const punctuation = /[{}[\],]|[-:](?=\s|$)|(?<=["'\s]):/y;
const colon = /\s*:/y;
const spaces = /\s+/y;
const celPiece = /"(?:[^"\\]|\\.)*"|\b\d+(?:\.\d+)?\b|\b[A-Za-z_]\w*(?=\()|&&|\|\||[!=<>]=?/g;

function matchAt(pattern, text, at) {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0];
}

function conditionPieces(text) {
  const pieces = [];
  let at = 0;
  for (const found of text.matchAll(celPiece)) {
    const kind = /^"/.test(found[0]) ? "string" : /^\d/.test(found[0]) ? "number" : /^\w/.test(found[0]) ? "call" : "mark";
    pieces.push(["", text.slice(at, found.index)], [kind, found[0]]);
    at = found.index + found[0].length;
  }
  return [...pieces, ["", text.slice(at)]];
}

function valuePieces(text, key) {
  const word = text.replace(/^["']|["']$/g, "");
  if (key === "if" && text[0] !== '"') return conditionPieces(text);
  if (["action", "default", "expect"].includes(key) && Object.hasOwn(verdicts, word)) return [[verdicts[word], text]];
  if (word !== text) return [["string", text]];
  return [[/^(-?[\d.]+(\/\w+)?|true|false|null)$/.test(text) ? "number" : "", text]];
}

// highlight gives [kind, text] pairs.
export function highlight(line) {
  if (/^(<{7} |={7}$|>{7} )/.test(line)) return [["conflict", line]];
  const pieces = [];
  // A flow mapping may have opened on an earlier line, as in JSON.
  let depth = /^\s*"/.test(line) && /,\s*$/.test(line) ? 1 : 0;
  let key = "";
  for (let at = 0, text; at < line.length; at += text.length) {
    if ((text = matchAt(spaces, line, at))) {
      pieces.push(["", text]);
    } else if ((line[at] === "#" || line.startsWith("//", at)) && (at === 0 || /\s/.test(line[at - 1]))) {
      pieces.push(["comment", (text = line.slice(at))]);
    } else if ((text = matchAt(punctuation, line, at))) {
      depth += "{[".includes(text) ? 1 : "}]".includes(text) ? -1 : 0;
      pieces.push(["mark", text]);
    } else {
      text = matchAt(quoted, line, at) ?? matchAt(depth > 0 ? plainInFlow : plainInBlock, line, at) ?? line[at];
      if (matchAt(colon, line, at + text.length)) {
        key = text.replace(/["']/g, "");
        pieces.push(["key", text]);
      } else {
        pieces.push(...valuePieces(text, key));
      }
    }
  }
  return pieces;
}
