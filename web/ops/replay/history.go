package replay

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"time"

	"toolgate/models"
	"toolgate/models/background"
	"toolgate/proxy/policy"
)

// longestHold is the time after which clients give up on a held request.
const longestHold = time.Minute

// history yields each call once, however many records it left.
type history struct {
	store *models.TeamStore
	span  models.CallSpan
	// ran and seen hold the ids of approvals.
	ran, seen map[string]bool
	// waiting are the records from the oldest held request on. They are kept back
	// because a change of policy may settle that request without its approval.
	waiting []*models.PastCall
	held    map[request]*models.PastCall
}

type request struct{ agentID, session, id, serverID, tool string }

func requestOf(c *models.PastCall) request {
	return request{c.AgentID, c.Session, c.RequestID, c.ServerID, c.Tool}
}

func openHistory(store *models.TeamStore, target Target, everyServer bool) (*history, error) {
	most := cmp.Or(target.MaxRecords, MaxRecords)
	if everyServer {
		target.ServerID = ""
	}
	span, err := store.LatestCalls(target.ServerID, most)
	if err != nil {
		return nil, fmt.Errorf("find the latest calls: %w", err)
	}
	ran, err := store.ApprovalsThatRan(span)
	if err != nil {
		return nil, fmt.Errorf("list spent approvals: %w", err)
	}
	return &history{store: store, span: span, ran: setOf(ran), seen: map[string]bool{}, held: map[request]*models.PastCall{}}, nil
}

func setOf(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// each visits the calls in order, while another goroutine reads ahead.
func (h *history) each(visit func(*models.PastCall) error) error {
	batches := make(chan []*models.PastCall, 1)
	stop := make(chan struct{})
	var readErr error
	go func() {
		defer close(batches)
		readErr = background.Catch(func() error { return h.read(batches, stop) })
	}()
	// Deferred, so that the reader also ends if visit panics.
	defer func() {
		close(stop)
		for range batches { // wait for it
		}
	}()
	for batch := range batches {
		for _, call := range batch {
			if err := visit(call); err != nil {
				return err
			}
		}
	}
	return readErr
}

func (h *history) read(batches chan<- []*models.PastCall, stop <-chan struct{}) error {
	err := h.store.EachPastCall(h.span, func(page []*models.PastCall) error {
		batch := make([]*models.PastCall, 0, len(page))
		for _, call := range page {
			batch = h.release(batch, call.Time)
			h.add(call)
		}
		select {
		case batches <- batch:
			return nil
		case <-stop:
			return errors.New("the replay was stopped")
		}
	})
	if err == nil {
		batches <- h.release(nil, 0)
	}
	return err
}

// add keeps the record that represents its call: the one in which it ran or was
// settled by policy, or else the first that asked for approval.
func (h *history) add(call *models.PastCall) {
	switch id := call.ApprovalID; {
	case id == "":
		if first := h.held[requestOf(call)]; first != nil && bytes.Equal(first.Arguments, call.Arguments) {
			delete(h.held, requestOf(call))
			first.Seq = 0
		}
	case h.ran[id]:
		if !ran(call) {
			return
		}
	case h.seen[id]:
		return
	default:
		h.seen[id] = true
		h.held[requestOf(call)] = call
	}
	h.waiting = append(h.waiting, call)
}

// release moves to the batch the calls that no record after now can replace; with
// a zero now, all of them.
func (h *history) release(batch []*models.PastCall, now models.Instant) []*models.PastCall {
	for ; len(h.waiting) > 0; h.waiting = h.waiting[1:] {
		call := h.waiting[0]
		if h.held[requestOf(call)] == call {
			if now != 0 && now.Time().Sub(call.Time.Time()) <= longestHold {
				break
			}
			delete(h.held, requestOf(call))
		}
		if call.Seq != 0 {
			batch = append(batch, call)
		}
	}
	return batch
}

func ran(call *models.PastCall) bool { return call.Verdict == policy.Allow.String() }

// OriginalVerdict returns the verdict that a call got before anyone approved or rejected it.
func OriginalVerdict(call *models.PastCall) policy.Verdict {
	switch {
	case call.ApprovalID != "" || call.Approver != "" || call.Verdict == policy.RequireApproval.String():
		return policy.RequireApproval
	case ran(call):
		return policy.Allow
	}
	return policy.Deny
}
