package proxy

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"unicode"
	"unicode/utf8"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

// DecisionKey is the key in a result's _meta under which a denial explains itself.
const DecisionKey = "toolgate/decision"

// denial is a call that the gate did not pass: denied, or still waiting.
type denial struct{ receipt models.Receipt }

func (d *denial) Error() string { return d.receipt.Record.Reason }

// explain words a denial for the model. A tool call gets a normal result,
// because clients hide protocol errors from models.
func (v *visit) explain(d *denial) (status int, message []byte) {
	record := d.receipt.Record
	decision := wire.Fields("verdict", wire.String(d.receipt.Verdict.String())).With("rule", wire.String(record.Rule))
	text := "Policy violation: " + asSentence(record.Reason) + " The call was not made. "
	switch advice := v.adviceOnUnseenTool(record); {
	case advice != "":
		text = "Policy violation: Toolgate has not seen a tool of this name on the server. The call was not made. " + advice
	case d.receipt.Verdict == policy.RequireApproval:
		link := v.approvalURL(record.ApprovalID)
		decision = decision.With("approval_url", wire.String(link))
		text = fmt.Sprintf("Approval pending: %s The call has not been made. Ask the user to approve it at %s and then "+
			"send the same call again, with exactly the same arguments.", asSentence(record.Reason), link)
	case d.receipt.RetryAfter > 0:
		seconds := int64(math.Ceil(d.receipt.RetryAfter.Seconds()))
		decision = decision.With("retry_after", wire.Int(seconds))
		if record.Rule == models.QuotaRule {
			text += "No other call will pass either, so tell the user."
		} else {
			text += "You can send it again after the wait."
		}
	case record.ApprovalID != "" && record.Approver == "":
		text += "Sending it again would ask for a new approval, so do that only if the user wants it."
	default:
		text += "Sending it again unchanged will not help; tell the user, or do the task in a way that the policy allows."
	}
	meta := wire.Fields(DecisionKey, decision.JSON())
	if v.request.Method == wire.CallTool {
		return http.StatusOK, v.result(wire.ToolError(text).With("_meta", meta.JSON())).Join()
	}
	status = http.StatusOK
	failure := &wire.Error{Code: wire.CodeDenied, Message: text, Data: meta.JSON()}
	if !v.request.Known && record.Rule != ruleStore {
		failure.Code = wire.CodeMethodNotFound
		if v.modern {
			status = http.StatusNotFound
		}
	}
	if !v.request.WantsReply() && status == http.StatusOK {
		status = http.StatusBadRequest
	}
	return status, wire.NewError(v.replyID(), failure)
}

// adviceOnUnseenTool is "" for any other denial. A name that the server never listed
// is held as unreviewed, but nobody would find it under review.
func (v *visit) adviceOnUnseenTool(record models.Record) string {
	target := v.usable(record.Server)
	if record.Rule != policy.HoldRule || target == nil || target.byName[record.Tool] != nil {
		return ""
	}
	if _, err := v.reach(target); err != nil {
		return v.withDirections(target, upstream.AsFailure(err)).Naming(target.Slug)
	}
	if target.Transport == models.Connector && target.Undiscovered {
		return "Its connector has listed no tools yet. Ask the user whether `toolgate connect` is running, and then try again."
	}
	return "Check the name against the list of tools. If the tool is new, it is held until an admin reviews it."
}

// asSentence keeps an author's reason from running into the words that follow it.
func asSentence(reason string) string {
	reason = strings.TrimSpace(reason)
	if last, _ := utf8.DecodeLastRuneInString(strings.TrimRight(reason, `"')`)); unicode.Is(unicode.Sentence_Terminal, last) {
		return reason
	}
	return reason + "."
}

// result builds the response to this visit's request, in its revision's form.
func (v *visit) result(result wire.Object) wire.Pieces {
	if v.modern {
		result = wire.Completed(result)
	}
	return wire.ResultPieces(v.request.ID, result)
}
