package risk

import "slices"

// movesMoney reports whether an action pays, trades or commits to doing so.
// Reading about money never gets here as a verb that acts.
func (r *analysis) movesMoney(a action) bool {
	switch sense := a.verb().sense; {
	case sense == paying:
		return !a.verbIs("withdraw") || !says(a.object, "application", "contract", "consent", "invitation", "submission", "proposal")
	case sense == moving:
		return r.movesValue(a)
	case isPaperwork(a.object):
		return false
	}
	return entersDeal(a) || r.commitsFunds(a) || r.makesPayment(a)
}

func (a action) verbIs(verbs ...string) bool { return slices.Contains(verbs, a.verb().lemma) }

// inMarket reports whether the tool's subject is trading or billing.
func (r *analysis) inMarket() bool {
	return r.subject&market != 0 || slices.ContainsFunc(r.inputs, func(in input) bool { return says(in.name.words, "amount", "slippage") })
}

// movesValue tells "transfer funds" from "transfer a ticket".
func (r *analysis) movesValue(a action) bool {
	switch {
	case says(a.object, "ownership", "call", "file"), a.verbIs("order") && says(a.rest, "by"):
		return false
	case r.inMarket():
		return true
	case a.verbIs("order"):
		return takesObject(a.phrase, a.at)
	case a.verbIs("charge", "bill", "debit", "deposit", "spend", "fund", "bid", "tip", "airdrop") && a.at == 0:
		return true
	}
	return classOf(a.rest)&asset != 0 && (!says(a.object, "asset", "token") || a.verbIs("transfer", "swap", "bridge", "burn"))
}

// entersDeal covers the verbs of trade that bind someone to pay, whatever the tool's subject.
func entersDeal(a action) bool {
	return a.verbIs("rent", "hire", "lease") ||
		a.verbIs("convert") && says(a.object, "funds", "balance", "holdings") ||
		a.verbIs("exercise") && says(a.object, "option", "options", "warrant") ||
		a.verbIs("finalize") && a.head().lemma == "invoice"
}

// commitsFunds covers the everyday verbs that spend money only with some objects.
func (r *analysis) commitsFunds(a action) bool {
	object := classOf(a.object)
	inMarket := r.inMarket()
	switch {
	case a.verbIs("send", "move") && object&asset != 0:
		return inMarket || !says(a.object, "token", "asset")
	case a.verbIs("run", "process", "submit") && a.head().text == "payroll", a.verbIs("submit") && says([]word{a.head()}, "cart", "basket"),
		a.verbIs("release") && says(a.object, "escrow", "escrowed", "funds"),
		a.verbIs("accept") && says(a.object, "offer", "bid") && inMarket:
		return true
	case a.verbIs("initiate", "send", "submit") && a.head().text == "wire":
		return true
	case a.verbIs("book", "reserve"):
		return says(a.object, "flight", "hotel", "ticket", "trip", "ride")
	case a.verbIs("checkout"):
		return says(a.words, "cart", "basket", "payment", "order", "purchase")
	case a.verbIs("register", "renew") && a.head().text == "domain":
		return true
	case a.verbIs("create", "renew", "start", "upgrade") && says([]word{a.head()}, "subscription", "subscriptions"):
		return !r.openingSays("webhook", "event", "topic", "notification", "feed", "newsletter", "channel", "graphql")
	case a.verbIs("modify", "amend") && a.head().lemma == "order",
		a.verbIs("create", "complete", "process", "confirm", "submit", "finalize") && a.head().text == "checkout":
		return !says(a.object, "work", "sort", "display", "navigation")
	case !inMarket:
		return false
	}
	return a.verbIs("mint", "claim") ||
		a.verbIs("send") && len(a.object) == 0 ||
		a.verbIs("add", "remove", "provide", "increase", "decrease") && says(a.object, "liquidity", "collateral", "margin", "fund") ||
		a.verbIs("open", "close", "increase", "decrease") && says(a.object, "position", "positions", "long", "short", "trade") ||
		a.verbIs("edit", "replace") && a.head().lemma == "order" ||
		a.verbIs("approve", "delegate") && (object&asset != 0 || says(a.rest, "spend", "spender", "allowance"))
}

// makesPayment covers a general verb whose object is the payment: "create a refund".
func (r *analysis) makesPayment(a action) bool {
	onChain := says(a.object, "transaction", "tx") && r.subject&database == 0
	if a.verbIs("build", "prepare") {
		return onChain && classOf(a.object)&payment != 0
	}
	if !a.verbIs("create", "make", "place", "submit", "send", "execute", "perform", "initiate", "issue", "process", "confirm",
		"approve", "capture", "complete", "broadcast", "post", "new", "request", "sign", "schedule", "authorize", "trigger") {
		return false
	}
	return classOf(a.object)&payment != 0 && (r.inMarket() || !says(a.object, "transfer", "swap") || len(a.object) <= 2 || onChain) ||
		says(a.object, "order") && (a.head().lemma == "order" || r.inMarket() || a.verbIs("place")) &&
			!says(a.object, "work", "sort", "change") && (!says(a.object, "service") || r.inMarket()) ||
		onChain && (r.inMarket() || a.verbIs("send", "broadcast", "sign", "submit"))
}

// isPaperwork reports whether an object is about a payment without being one.
// A payment request asks for money; a withdrawal request takes it.
func isPaperwork(object []word) bool {
	for i := 1; i < len(object); i++ {
		if object[i].lemma == "request" && !says(object[:i], "payment", "charge") {
			continue
		}
		if object[i].is(paperwork) && (classOf(object[:i])&(payment|market) != 0 || object[i-1].lemma == "order") {
			return true
		}
	}
	return false
}
