package risk

import "slices"

// browsing quotes the name of a tool that takes one ordinary step in a web browser, or returns "".
// Policies allow more for this signal, so every part of the definition must agree.
func (r *analysis) browsing(does finding) string {
	mayBeStep := slices.Contains([]effect{drivesInterface, controlsJobs, touchesNothing, changesData, managesData}, does.effect)
	if !mayBeStep || !namesBrowsingStep(r.name) || !r.isInBrowser() || r.reachesBeyondPage() {
		return ""
	}
	return excerpt(r.name.source)
}

func isBrowsingStep(w word) bool {
	return says([]word{w}, "navigate", "goto", "go", "visit", "back", "forward", "reload", "refresh", "click", "dblclick", "type", "fill",
		"select", "unselect", "check", "uncheck", "submit", "hover", "focus", "blur", "drag", "press", "keypress", "key", "keys", "mouse",
		"scroll", "resize", "maximize", "tab", "dialog", "wait", "open", "new", "switch", "close")
}

// namesBrowsingStep reports whether a name has a step, and no verb that is something else.
func namesBrowsingStep(name phrase) bool {
	// It changes only how the page looks. Other things that can be emulated, such as a place or a device, tell sites more.
	if at := name.pair("emulate", "media", "viewport"); at >= 0 && at == len(name.words)-2 {
		return !slices.ContainsFunc(name.words[:at], func(w word) bool { return w.sense > querying && !w.nouny })
	}
	isOtherVerb := func(w word) bool {
		return w.sense > querying && !w.nouny && !isBrowsingStep(w) &&
			!says([]word{w}, "handle", "move", "send", "activate", "accept", "dismiss", "drop", "create")
	}
	return slices.ContainsFunc(name.words, isBrowsingStep) && !slices.ContainsFunc(name.words, isOtherVerb)
}

func (r *analysis) isInBrowser() bool {
	if r.openingSays("browser", "playwright", "puppeteer", "selenium", "chrome", "chromium", "firefox", "safari", "webpage", "iframe") {
		return true
	}
	if r.openingSays("navigate") && r.openingSays("url") || r.openingSays("page") && r.openingSays("element", "tab", "window") {
		return true
	}
	return slices.ContainsFunc(r.inputs, func(in input) bool {
		return says(in.about.words, "css", "browser") || slices.Contains(in.Enum, "css") ||
			in.name.pair("page", "id") >= 0 && (r.subject&screen != 0 || r.openingSays("wait", "close")) ||
			says(in.about.words, "page") && says(in.about.words, "element")
	})
}

// reachesBeyondPage looks for script, local files, the browser's own settings, another device, or an agent that acts on its own.
func (r *analysis) reachesBeyondPage() bool {
	lead := slices.Clone(r.name.words)
	if len(r.prose) > 0 {
		lead = append(lead, r.prose[0].words...)
	}
	if says(lead, "file", "download", "cookie", "route", "storage", "extension", "permission", "proxy", "agent", "task",
		"mobile", "phone", "android", "ios", "device", "simulator", "emulator", "adb", "appium", "desktop", "macos", "computer", "electron",
		"system", "native", "terminal", "vm") || r.openingSays("default") && r.openingSays("open") {
		return true
	}
	for _, s := range r.prose {
		if says(s.words, "script", "javascript", "js", "evaluate", "eval", "upload", "install", "applescript") {
			return true
		}
	}
	return slices.ContainsFunc(r.inputs, input.reachesBeyondPage)
}

func (in input) reachesBeyondPage() bool {
	if in.takesCode() || in.takesPath() || in.isNamed("file", "args", "function", "expression") || says(in.name.words, "cookie") {
		return true
	}
	if !in.selectsOperation() {
		return false
	}
	return len(in.Enum) == 0 || slices.ContainsFunc(in.Enum, func(choice string) bool {
		name := splitName(choice)
		isPlainChoice := len(name.words) == 1 && says(name.words, "list", "create", "accept", "dismiss")
		return !isPlainChoice && !namesBrowsingStep(name)
	})
}
