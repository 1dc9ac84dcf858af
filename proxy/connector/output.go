package connector

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"time"

	"toolgate/proxy/wire"
)

const (
	// maxStrayLines is how many lines of the children's output that are not MCP get shown.
	maxStrayLines = 20
	// recoveryDelay lets the real answer come first, when a line has only logged it.
	recoveryDelay = time.Second
	// maxRecoveryTries bounds the work that one stray line causes.
	maxRecoveryTries = 8
)

var (
	messageStart = regexp.MustCompile(`\{\s*"(?:jsonrpc|id|result|error)"`)
	answerStart  = regexp.MustCompile(`^\{\s*(?:"(?:jsonrpc|id)"\s*:\s*[^,]+,\s*){0,2}"(?:result|error)"\s*:`)
)

// readLine returns the next line, or the start of one that is longer than a message may be.
func readLine(output *bufio.Reader) (line []byte, tooLong bool, err error) {
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull) && !tooLong; {
		var piece []byte
		piece, err = output.ReadSlice('\n')
		line = append(line, piece...)
		tooLong = len(line) > maxMessageBytes
	}
	return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))), tooLong, err
}

// readAll passes the child's messages on until its output ends, and says what went wrong if that did.
func (c *child) readAll() (reason string) {
	output := bufio.NewReaderSize(c.process.stdout, 64<<10)
	for {
		line, tooLong, err := readLine(output)
		if tooLong && bytes.HasPrefix(line, []byte("{")) {
			return fmt.Sprintf("sent a message larger than %d bytes", maxMessageBytes)
		}
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = output.ReadSlice('\n')
		}
		messages, notMCP := wire.ParseReplies(line)
		if notMCP != nil && len(line) > 0 {
			if c.pool.strayLines.Add(1) <= maxStrayLines {
				c.pool.Log.Printf(
					"Ignored a line of the server's output that is not MCP: %s",
					printable(string(line[:min(len(line), 1000)])),
				)
			}
			c.recoverReply(line)
		}
		for _, message := range messages {
			c.probedAt.Store(nil)
			c.route(message)
		}
		if err != nil {
			return ""
		}
	}
}

// recoverReply keeps a call from waiting for an answer that a stray line has swallowed.
func (c *child) recoverReply(line []byte) {
	if !bytes.Contains(line, []byte(`"jsonrpc"`)) {
		return
	}
	x := c.find(false, func(x *exchange) bool { return bytes.Contains(line, x.id) })
	if x == nil {
		return
	}
	if answer := answerIn(line, x.id); answer != nil && x.recovered.CompareAndSwap(false, true) {
		time.AfterFunc(recoveryDelay, func() { c.guard("passing on a recovered answer", func() { c.route(answer) }) })
	}
}

// answerIn finds a response behind text that lacked its line break. For one that cannot
// be read, as with Python's NaN, it returns an error.
func answerIn(line []byte, id wire.Value) *wire.Reply {
	for _, match := range messageStart.FindAllIndex(line, maxRecoveryTries) {
		if reply, err := wire.ParseReply(line[match[0]:]); err == nil && reply.Answers(id) {
			return reply
		}
	}
	if !answerStart.Match(line) {
		return nil
	}
	reply, _ := wire.ParseReply(wire.NewError(id, &wire.Error{Code: wire.CodeInternal, // it is valid, being ours
		Message: "The MCP server's answer is not valid JSON-RPC; its connector's log may say more. The call may have taken effect."}))
	return reply
}
