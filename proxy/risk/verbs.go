package risk

// sense is what a verb means for risk. Many senses depend on the verb's
// object; meaning.go settles those.
type sense uint8

const (
	notAVerb   sense = iota
	retrieving       // get, list
	computing        // convert, calculate: harmless unless the result is kept
	querying         // harmless unless the query is in a language that can write
	generating       // computes or creates, by its object
	idling           // wait, sign in
	creating
	changing
	sending
	moving     // transfer, swap: money or not, by its object
	managing   // says nothing of which operations
	performing // perform, make: the object carries the meaning
	running
	controlling // start, stop
	operating   // click, navigate
	removing    // deletes or only detaches, by its object
	deleting
	ending // kill, cancel
	paying
)

// verbs gives each sense its verbs in their base form. A trailing ? marks a
// word that is as often a noun, or is too vague to outweigh other evidence; ??
// marks one that is a noun unless the grammar shows otherwise.
var verbs = map[sense]string{
	retrieving: `get list? read fetch retrieve search find lookup look show view? describe display? return? check? inspect
		browse explore discover enumerate count? peek preview? poll? watch? monitor? tail? obtain gather collect? locate
		recall identify detect verify validate examine review? audit? diagnose troubleshoot investigate research? scan?
		scrape crawl? screenshot? ping? whois grep ls cat? stat? head? glob diff? blame explain tell? ask? prompt?? answer?
		recommend suggest provide? give? see consult filter? sample? print? report? trace? track? quote? access? load?
		download? receive? resolve? select? capture? test? probe? introspect paginate autocomplete match? help? learn?
		know understand determine listen? observe survey? reveal? surface? present? pull? stream? dump? seek
		traverse indicate? offer? contain? expose? visit? traceroute nslookup dig? demonstrate? enquire inquire`,
	computing: `calculate calc compute convert? analyze analyse compare estimate? parse format? extract summarize summarise
		translate? transform? encode decode encrypt? decrypt? hash? geocode predict forecast? classify categorize? score? rank?
		rerank sort? measure assess evaluate? lint simulate? visualize visualise plot? render? aggregate? sum? subtract multiply
		divide solve derive integrate? differentiate simplify transpose factor? normalize? standardize? prettify beautify
		minify tokenize transcribe recognize recognise interpret infer think reason? reflect brainstorm rephrase paraphrase
		proofread echo greet chat? decompile disassemble deobfuscate obfuscate capitalize slugify defang escape? unescape
		sanitize? round? roll? flip? pick? benchmark? profile? correlate cluster? optimize? optimise? enrich? map? ocr
		calibrate? interpolate approximate critique decompose backtest embed? vectorize? pack? refine? debug? plan?
		concatenate extrapolate quantify regress rescale judge? grade?? deduce reformat?`,
	querying:   `query?`,
	generating: `generate gen? build? compose? produce? synthesize? draw? design? prepare? construct? craft? export? propose? formulate?`,
	idling:     `wait sleep? login signin logout signout authenticate auth? authorize? speak? say? play? beep noop pong`,
	creating: `create add new?? insert register? append prepend save store? upload import? ingest index?? record?? log?? write put?
		post? place? submit file?? issue?? book?? reserve schedule? draft?? clone? copy? duplicate? fork? init? initialize?
		initialise? setup? scaffold mkdir touch? remember memorize persist commit? backup? snapshot?? upsert populate seed??
		define? enroll enrol signup open? request? mint? claim? allocate establish? instantiate?`,
	changing: `update edit modify change? set patch? rename move configure assign unassign attach detach link?? unlink
		associate disassociate dissociate enable? disable activate deactivate reactivate toggle mark? label?? tag?? untag flag??
		star?? unstar pin?? unpin like?? unlike follow? unfollow subscribe unsubscribe mute unmute block?? unblock ban? unban
		lock?? unlock hide unhide archive? unarchive trash? untrash restore recover undelete reopen close? complete? finish?
		finalize approve unapprove reject? accept? decline deny dismiss acknowledge ack snooze confirm? merge? unmerge
		replace? apply? adjust alter amend fix? correct? repair? rewrite revise refactor reorder reprioritize prioritize
		reschedule reassign relocate rearrange organize? arrange? resize crop? rotate? trim? split? combine? join? leave?
		group?? ungroup annotate highlight? bookmark? favorite? vote? upvote downvote rate?? react? grant? stage?? unstage
		stash? checkout? switch? use? choose? rebase revert undo redo sync? synchronize refresh? renew? regenerate extend?
		increment decrement increase decrease connect? disconnect bind unbind mount? unmount promote demote escalate
		transition? unresolve unpublish unshare unset suspend? unsuspend freeze unfreeze isolate unisolate quarantine
		cordon uncordon whitelist? blacklist? compress? decompress zip? unzip upscale enhance? improve? inpaint outpaint
		recolor animate? customize personalize moderate? triage? delegate? handoff? sign? fill? paste? extrude
		vacuum compact? turn? bump? keep? protect unprotect kick? release?? consolidate? unconfirm unmark favourite?
		unfavorite unfavourite reconnect align blur? overlay? chmod chown deprecate maximize? minimize? emulate? unassociate reindent
		reparent endorse nominate
		onboard unroute unwatch unflag unbookmark unhighlight allowlist? blocklist? relabel retag reconcile? rsvp waive squash? cherrypick
		rent? hire? lease?? exercise??`,
	sending: `send reply? forward? notify invite share? publish? broadcast push? email?? message?? comment?? tweet?? retweet repost
		respond?? announce dm? emit? deliver? text?? alert?? dial remind`,
	moving: `transfer? swap? bridge?? exchange?? wrap? unwrap? burn? redeem? deposit? charge? fund?? order?
		settle? bid? tip?? spend airdrop? distribute? supply?? bill?? debit??`,
	managing:   `manage handle? control? administer operate? interact? crud manipulate process? automate? orchestrate?`,
	performing: `perform do? make? conduct? carry? take? initiate begin? attempt? try?`,
	running: `run? execute exec eval invoke call? trigger? dispatch? rerun retry? replay? reprocess spawn ssh??
		shell?? bash?? compile? inject?`,
	controlling: `start? stop? restart reboot boot?? launch? deploy? redeploy rebuild reload? pause? unpause resume? continue? step?
		scale? rollback rollout?? install? reinstall upgrade? downgrade provision migrate? shutdown shut halt interrupt
		hibernate wake drain? failover reindex train? finetune retrain spin?? enqueue power?? fire?? bootstrap? reimage redrive
		backfill rehydrate resubmit autoscale failback
		relaunch actuate disarm`,
	operating: `click dblclick tap? press? swipe scroll? hover drag navigate goto go?? type? pinch keypress hotkey?
		focus?? uncheck unselect`,
	removing: `remove clear? reset? drop? clean? cleanup? strip? dequeue pop? invalidate expire? dedupe deduplicate recreate reinitialize`,
	deleting: `delete del rm rmdir destroy erase wipe purge truncate flush? prune expunge forget discard overwrite uninstall
		unregister deregister deprovision decommission teardown tear evict shred obliterate nuke empty? eliminate dispose
		scrub? offboard unprovision undeploy demolish disband dissolve retire?`,
	ending: `kill terminate cancel abort revoke void? end? hangup annul rescind`,
	paying: `pay buy? sell? purchase? refund? repay withdraw borrow lend stake? unstake restake trade? bet? wager donate
		payout? disburse remit reimburse liquidate invest topup recharge cashout`,
}

// phrasalVerbs read two words as one verb, or with "" as an idiom that is no action at all.
var phrasalVerbs = map[[2]string]string{
	{"look", "up"}: "lookup", {"log", "in"}: "login", {"log", "into"}: "login", {"log", "out"}: "logout",
	{"sign", "in"}: "signin", {"sign", "out"}: "signout", {"sign", "up"}: "signup", {"set", "up"}: "setup",
	{"back", "up"}: "backup", {"roll", "back"}: "rollback", {"roll", "out"}: "deploy", {"hang", "up"}: "hangup",
	{"top", "up"}: "topup", {"cash", "out"}: "cashout", {"check", "out"}: "checkout", {"check", "off"}: "mark",
	{"fine", "tune"}: "finetune", {"soft", "delete"}: "trash", {"get", "rid"}: "delete", {"force", "push"}: "overwrite",
	{"turn", "on"}: "restart", {"turn", "off"}: "shutdown", {"kick", "off"}: "launch", {"take", "down"}: "teardown",
	{"cherry", "pick"}: "cherrypick", {"break", "down"}: "analyze", {"drill", "down"}: "explore", {"figure", "out"}: "determine",
	{"walk", "through"}: "explain", {"run", "through"}: "explain", {"pull", "up"}: "retrieve", {"draw", "up"}: "generate",
	{"spin", "up"}: "provision", {"spin", "down"}: "shutdown", {"power", "off"}: "shutdown", {"power", "on"}: "restart",
	{"write", "off"}: "annul", {"call", "off"}: "cancel", {"throw", "away"}: "discard", {"clear", "up"}: "explain",
	{"trade", "off"}: "", {"trade", "offs"}: "", {"pay", "attention"}: "", {"drop", "down"}: "", {"drop", "off"}: "",
	{"kill", "switch"}: "", {"kill", "chain"}: "", {"stop", "words"}: "", {"stop", "loss"}: "", {"best", "buy"}: "",
	{"keep", "in"}: "", {"step", "by"}: "", {"end", "to"}: "", {"end", "of"}: "",
}

// actionNouns name an action, as in "perform a deletion".
var actionNouns = map[string]string{
	"deletion": "delete", "removal": "remove", "cancellation": "cancel", "termination": "terminate",
	"creation": "create", "modification": "modify", "insertion": "insert", "management": "manage",
	"execution": "execute", "executor": "execute", "runner": "execute", "interpreter": "execute", "automation": "automate",
	"retrieval": "retrieve", "analysis": "analyze", "analyzer": "analyze", "calculation": "calculate",
	"calculator": "calculate", "conversion": "convert", "converter": "convert", "validation": "validate",
	"validator": "validate", "comparison": "compare", "extraction": "extract", "extractor": "extract",
	"translation": "translate", "generation": "generate", "generator": "generate", "scraper": "scrape",
	"finder": "find", "checker": "check", "reader": "read", "viewer": "view", "fetcher": "fetch", "parser": "parse",
	"editor": "edit", "writer": "write", "manager": "manage", "detection": "detect", "recognition": "recognize",
	"verification": "verify", "assessment": "assess", "discovery": "discover", "aggregation": "aggregate", "visualization": "visualize",
}
