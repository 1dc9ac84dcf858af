package syntax

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

// maxLexingErrors lets the odd character pass. Each one costs the lexer a search for its line.
const maxLexingErrors = 50

func lexJavaScript(source []byte) ([]token, error) {
	input := parse.NewInputBytes(slices.Clip(source))
	lexer := js.NewLexer(input)
	tokens := newNester()
	line := int32(1)
	for failures := 0; tokens.err == nil; {
		if input.Peek(0) == '@' { // a decorator, which the lexer does not know
			input.Move(1)
			input.Skip()
			tokens.add(token{kind: markToken, line: line, text: "@"})
		}
		kind, data := lexer.Next()
		if (kind == js.DivToken || kind == js.DivEqToken) && expectsValue(tokens.last()) {
			kind, data = lexer.RegExp()
		}
		if kind == js.ErrorToken && errors.Is(lexer.Err(), io.EOF) {
			break
		}
		if kind == js.ErrorToken {
			failures++
		}
		if failures > maxLexingErrors {
			return nil, errors.New("it is not JavaScript or TypeScript")
		}
		addJavaScriptToken(tokens, kind, data, line)
		line += int32(bytes.Count(data, []byte("\n")))
	}
	return tokens.finish()
}

// expectsValue reports whether a slash after the token starts a regular expression.
func expectsValue(last token) bool {
	return last.kind == endToken || last.kind == markToken && last.text != "++" && last.text != "--" && last.text != "<" ||
		last.kind == wordToken && slices.Contains([]string{"return", "typeof", "case", "in", "of", "void", "else", "throw"}, last.text)
}

func addJavaScriptToken(tokens *nester, kind js.TokenType, data []byte, line int32) {
	switch kind {
	case js.WhitespaceToken, js.LineTerminatorToken, js.CommentToken, js.CommentLineTerminatorToken, js.ErrorToken:
	case js.OpenParenToken, js.OpenBracketToken, js.OpenBraceToken:
		tokens.push(token{kind: groupToken, line: line, text: string(data)})
	case js.CloseParenToken, js.CloseBracketToken, js.CloseBraceToken:
		tokens.pop()
	case js.StringToken, js.TemplateToken:
		tokens.add(token{kind: textToken, line: line, text: unescape(string(data[1:max(1, len(data)-1)]))})
	case js.TemplateStartToken, js.TemplateMiddleToken, js.TemplateEndToken:
		addTemplatePart(tokens, kind, string(data[1:]), line)
	case js.RegExpToken:
		tokens.add(token{kind: numberToken, line: line, text: "null"})
	case js.GtGtToken, js.GtGtGtToken: // these close generics far more often than they shift
		for range data {
			tokens.add(token{kind: markToken, line: line, text: ">"})
		}
	default:
		made := token{kind: markToken, line: line, text: string(data)}
		if js.IsNumeric(kind) {
			made.kind = numberToken
		} else if js.IsIdentifierName(kind) || kind == js.PrivateIdentifierToken {
			made.kind = wordToken
		}
		tokens.add(made)
	}
}

func addTemplatePart(tokens *nester, kind js.TokenType, text string, line int32) {
	if kind == js.TemplateStartToken {
		tokens.push(token{kind: templateToken, line: line})
	} else {
		tokens.pop()
	}
	tokens.add(token{kind: textToken, line: line, text: unescape(strings.TrimSuffix(strings.TrimSuffix(text, "${"), "`"))})
	if kind == js.TemplateEndToken {
		tokens.pop()
	} else {
		tokens.push(token{kind: groupToken, line: line, text: "("})
	}
}
