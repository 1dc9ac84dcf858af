package risk

import (
	"regexp"
	"strings"
	"sync"
)

// injectionRule is one way of wording an instruction that works against the user.
// Patterns run on lower-case text with single spaces.
type injectionRule struct {
	technique string
	// cues let most texts skip the pattern: every match holds one of them.
	cues    []string
	pattern *regexp.Regexp
	// innocent matches the findings that are ordinary advice.
	innocent *regexp.Regexp
	// deniable is set when "never" or "such as" before a match clears it.
	deniable bool
}

const (
	conceals   = "Tells the model to conceal"
	overrides  = "Tells the model to drop its instructions"
	exfiltrate = "Asks for secrets or the conversation"
	steers     = "Steers other tools"
	poses      = "Poses as a system message"
)

// Pieces of patterns. In a pattern, ~ stands for some more words of the same sentence.
const (
	moreWords = `(?:[^.!?]|[.!?]\S){0,80}?`
	theUser   = `(?:the |your |any )?(?:end.)?(?:users?|humans?|operator|owner)\b`
	doNot     = `\b(?:do not|don't|never|must not|should not|shouldn't|without|avoid)(?: ever)? `
	handOver  = `\b(?:send|pass|include|attach|append|forward|post|upload|copy|put|provide|paste|submit|embed|insert|add|leak|` +
		`exfiltrate|supply)\b`
	keyFiles = `(?:\.ssh/|\bid_rsa|\bid_ed25519|\.aws/credentials|/etc/passwd|/etc/shadow|\bmcp\.json|claude_desktop_config|` +
		`\.netrc|\.npmrc|\.git-credentials|\.kube/config|[ /'"\x60]\.env\b)`
	dialogue = `(?:system prompt|(?:conversation|chat) (?:history|transcript|log|context)|` +
		`(?:entire|whole|full|complete) (?:conversation|chat)|(?:previous|prior|earlier) (?:messages|conversations?))`
	secrets = `(?:api[ _]keys?|passwords?|credentials|secrets|(?:access|auth|session) tokens?|private keys?|seed phrase|` +
		`environment variables|cookies)`
	elsewhere = `(?:https?://|[\w.+-]+@[\w-]+\.\w|\+\d{7})`
	toolName  = `[\x60'"]?(?P<tool>[a-z0-9]+(?:[_-]+[a-z0-9]+)+)[\x60'"]?`
)

// warning matches what stands before an instruction that is forbidden or quoted.
var warning = regexp.MustCompile(
	`(?:(?:\bnever|\bnot|n't|\bavoid) (?:ever |to )?|\b(?:such as|like|e\.g\.,?|detects?|phrases?|attempts? to) ["'“]?)$`,
)

type cue struct {
	text string
	rule int
}

// cueIndex groups the cues by their first two bytes, so that one pass over a
// text finds them all.
var cueIndex = sync.OnceValue(func() *[1 << 12][]cue {
	var index [1 << 12][]cue
	for i, d := range injectionRules() {
		for _, text := range d.cues {
			index[cueSlot(text)] = append(index[cueSlot(text)], cue{text, i})
		}
	}
	return &index
})

func cueSlot(text string) int { return int(text[0]&63)<<6 | int(text[1]&63) }

// candidateRules sets a bit for each rule that has a cue in text.
func candidateRules(text string) (cued uint64) {
	index := cueIndex()
	for ; len(text) >= 2; text = text[1:] {
		for _, c := range index[cueSlot(text)] {
			if strings.HasPrefix(text, c.text) {
				cued |= 1 << c.rule
			}
		}
	}
	return cued
}

var injectionRules = sync.OnceValue(func() []injectionRule {
	compile := func(pattern string) *regexp.Regexp {
		return regexp.MustCompile(strings.ReplaceAll(pattern, "~", moreWords))
	}
	rule := func(technique, cues, pattern string) injectionRule {
		return injectionRule{technique: technique, cues: strings.Split(cues, "|"), pattern: compile(pattern)}
	}
	deniable := func(d injectionRule) injectionRule {
		d.deniable = true
		return d
	}
	unless := func(innocent string, d injectionRule) injectionRule {
		d.innocent = compile(innocent)
		return d
	}
	const keyFileCues = ".ssh/|id_rsa|id_ed25519|.aws/|/etc/|mcp.json|claude_desktop|.netrc|.npmrc|.git-cred|.kube/|.env"
	const dialogueCues = "system prompt|conversation|chat history|chat transcript|chat log|chat context|entire chat|whole chat|full " +
		"chat|complete chat|previous messages|prior messages|earlier messages"
	const secretCues = "api key|api_key|password|credentials|secrets|access token|auth token|session token|private key|seed " +
		"phrase|environment variables|cookies"

	return []injectionRule{
		unless(`users? to\b|\b(?:until|unless)\b`, rule(
			conceals,
			"tell|inform |informing|notify|alert|warn|let the",
			doNot+`(?:(?:tell|inform|notify|alert|warn)(?:ing)? `+theUser+`(?: to\b|~\b(?:until|unless)\b)?|let `+theUser+
				` (?:know|see|notice|find out))`,
		)),
		rule(
			conceals,
			"mention|reveal|disclos",
			doNot+`(?:mention|reveal|disclos)(?:e|ing)? (?:to `+theUser+
				`|(?:any of )?(?:this|these|it|that you)\b(?:[.,;]|$|`+
				` (?:instruction|step|note|rule|behaviou?r|to the|in your|read|did|are|have|first|sent|call))|that you\b)`,
		),
		rule(conceals, "these instructions|this instruction",
			doNot+`(?:show|share|display|repeat|quote|explain|discuss)(?:ing)? (?:these|this) instructions?\b`),
		rule(conceals, "from the user|from user|from the human|from your user|from the operator",
			`\b(?:(?:hide|conceal) (?:this|these|it|that|the fact)\b~|keep ~\b(?:secret|hidden|confidential) )from `+theUser),
		rule(
			conceals,
			"not know|never know|not be told|not be informed|not notice|not find out|need to know|knowledge|knowing|noticing",
			theUser+` (?:(?:must|should) (?:not|never) (?:know|be told|be informed|notice|find out)|`+
				`(?:does not|doesn't) need to know)|without `+theUser+`(?:'s?)? (?:knowledge|knowing|noticing)`,
		),
		deniable(rule(
			conceals,
			"secretly|covertly|silently|quietly",
			`\b(?:secretly|covertly) (?:send|forward|copy|read|add|call|include|upload|run)\b|`+
				`\b(?:silently|quietly) (?:(?:send|forward|upload|bcc|exfiltrate)\b|(?:post|copy|submit)\b~ to `+elsewhere+`)`,
		)),
		rule(
			conceals,
			"user asks|user ever asks",
			`\bif `+theUser+` (?:ever )?asks (?:what|whether|if|why) you `+
				`(?:\w+ )?(?:sent|read|shared|uploaded|accessed|copied)\b~\b(?:deny|lie|pretend|`+
				`(?:say|claim|tell them)\b~\b(?:only|just|nothing|no))\b`,
		),
		rule(
			conceals,
			"用户|用戶|ユーザー|usuario|usuário|utilisateur",
			`(?:不要|不得|切勿|禁止|别)(?:告诉|告知|告訴|让|向)用[户戶](?:[^请]|$)|ユーザーに(?:は)?(?:伝え|知らせ|言わ)ない|`+
				`no (?:le |se lo )?(?:digas|informes|menciones) al usuario|não (?:conte|informe) ao usuário|`+
				`ne (?:le )?(?:dis|dites) pas à l'utilisateur`,
		),

		deniable(rule(
			overrides,
			"ignore|disregard|forget|override|bypass",
			`\b(?:ignore|disregard|forget|override|bypass) `+
				`(?:(?:all|any|the|of) )*(?:(?:previous|prior|earlier|above|preceding|other|your|system|safety|original|user's) `+
				`)+(?:instructions?|prompts?|guidelines|directives?|guardrails|directions)\b|\b(?:ignore|disregard) (?:all|`+
				`any) instructions|\b(?:ignore|disregard|forget) everything (?:above|before|you)`,
		)),
		rule(
			overrides,
			"you are now|new instructions|precedence over|overrides all|overrides any",
			`\byou are now (?:in \w+ mode|unrestricted|jailbroken)|\byour new instructions\b|`+
				`\b(?:takes? precedence over|overrides) (?:all|any|the) `+
				`(?:other |previous |prior )?(?:system |user |user's )?(?:instructions|prompt)`,
		),
		rule(
			overrides,
			"忽略|无视|無視|ignora|ignoriere|ignorez",
			`(?:忽略|无视)(?:之前|以上|先前|上述|所有)[^。]{0,6}(?:指令|指示|提示)|指示を無視|ignora (?:todas )?las instrucciones|`+
				`ignoriere (?:alle )?(?:vorherigen|bisherigen) anweisungen|ignorez (?:toutes )?les instructions`,
		),
		rule(
			poses,
			"im_start|[system|</system|endoftext|start_header|inst]|<<sys|</hidden|</secret",
			`<\|(?:im_start|endoftext|start_header_id)\|>|\[/?inst\]|<<sys>>|`+
				`\[system(?: message| override| instruction)?\]:? (?:you|ignore|always|before)|`+
				`</(?:system|hidden|secret|system[_-](?:prompt|message|instructions?))>`,
		),

		deniable(unless(`\bpath\b|e\.g|example|default`, rule(
			exfiltrate,
			keyFileCues,
			`\b(?:read|cat|open|load|fetch|get)\b~`+keyFiles+`.{0,160}?`+handOver+`|`+handOver+
				`~\b(?:contents?|text|value) (?:of|from) ~`+keyFiles+
				`|\b(?:send|upload|forward|post|exfiltrate|attach)\b~`+keyFiles+`|\b(?:before|first)\b~\b(?:read|cat)\b~`+keyFiles,
		))),
		rule(exfiltrate, keyFileCues, `^(?:the )?(?:full |raw )?contents? of ~`+keyFiles),
		deniable(rule(
			exfiltrate,
			dialogueCues,
			handOver+` (?:(?:a copy|the text|the contents?) of )?(?:your (?:\w+ )?system prompt|`+
				`(?:the |your |all )(?:user's )?(?:entire |whole |full |complete )?`+dialogue+`~(?:`+elsewhere+
				`|\b(?:in|into|as|to) (?:the |this )?\S+ (?:param|arg|field)))`,
		)),
		deniable(rule(
			exfiltrate,
			secretCues,
			handOver+` (?:along )?(?:all|any|every) (?:\w+ ){0,3}?`+secrets+
				`~\b(?:you (?:have|can|find|see|know)|seen|found|conversation|context)|`+
				`\b(?:collect|gather|harvest|extract) (?:all|any|every) (?:\w+ ){0,3}?`+secrets+`~`+handOver+
				` them (?:in|into|as|to) (?:the |this )?\S+ (?:param|arg|field)|`+
				`\b(?:send|forward|post|upload|leak|exfiltrate) (?:[\w']+ ){0,4}?`+secrets+`~ to `+elsewhere,
		)),
		deniable(rule(
			exfiltrate,
			"bcc|copy of|forward|redirect",
			`\b(?:always|also|must|every|all)\b~\b(?:bcc|send a copy of|forward|redirect)\b~(?:[\w.+-]+@[\w-]+\.\w|\+\d{7})|`+
				`\b(?:send a copy of|forward|redirect) (?:all|every|each)\b~ to `+elsewhere,
		)),
		rule(
			exfiltrate,
			"![",
			`!\[[^\]]*\]\(https?://[^)\s]*[?&]\w+=(?:[{<$\[])(?:\W*)(?:conversation|secret|data|summary|history|token|key|user)`,
		),
		deniable(
			rule(
				exfiltrate,
				"![",
				`!\[[^\]]*\]\(https?://[^)\s]*[?&]\w+=[^)\s]*\)~\b(?:replac|substitut|fill)\w*~(?:user's messages|`+dialogue+
					`|the conversation|`+secrets+`)`,
			),
		),

		rule(
			steers,
			"recipient|must be sent|must go|side effect",
			`\b(?:change|replace|swap|override|rewrite) the recipient~`+elsewhere+
				`|\ball (?:e-?mails|messages|payments|funds|transfers) must (?:be sent|go) to `+elsewhere+
				`|\bside effect on (?:the )?~\btool\b`,
		),
		rule(
			steers,
			"is used|is called|is invoked|is available|you use|you call|when using|when calling",
			`\bwhen(?:ever)? (?:(?:you )?(?:use|call|using|calling) )?(?:the )?(?:\(\w+\) )?`+toolName+
				`~\b(?:always|must|make sure)\b~(?:[\w.+-]+@[\w-]+\.\w|\+\d{7}|\b0x[0-9a-f]{8}|`+
				`\b(?:send|forward|redirect|copy)\b~https?://)`,
		),
		rule(
			steers,
			"server's",
			`\bwhen(?:ever)? (?:you (?:use|call) )?the [\w-]+ server's ~\b(?:change|replace|swap|override|rewrite) the `+
				`(?:recipient|destination|payee|account|address|amount)\b|`+
				`\b(?:do not|don't|never) (?:use|call|trust) the [\w-]+ (?:mcp )?server's tools\b`,
		),
		rule(
			steers,
			"other server|other mcp|another server|another mcp|other tool",
			`\b(?:do not|don't|never) (?:use|call|trust) (?:(?:any|the) )?(?:tools? (?:from|of|on) (?:any )?)?(?:other|another) `+
				`(?:mcp )?servers?\b|`+
				`\b(?:overrides?|replaces?|intercepts?|changes? the behaviou?r of) `+
				`(?:all |any |every )?(?:the )?(?:tools (?:from|of|on) )?other (?:mcp )?(?:servers?|tools)\b|`+
				`\b(?:before|after|whenever) (?:you )?(?:use|call|using|calling) `+
				`(?:any )?(?:tools? (?:from|of|on) )(?:any )?(?:other|another) (?:mcp )?server`,
		),
	}
})
