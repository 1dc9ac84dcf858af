package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"toolgate/models/storetest"
)

// screenshotsVariable names a folder for a picture of each page that the tests inspect.
const screenshotsVariable = "TOOLGATE_TEST_SCREENSHOTS"

// browser is a headless Chromium tab. Any error in its console, such as a breach
// of the content security policy, fails the test.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func findChromium(t *testing.T) string {
	for _, name := range []string{os.Getenv("TOOLGATE_TEST_CHROMIUM"), "chromium", "chromium-browser", "google-chrome",
		"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	storetest.Missing(t, "no browser: put chromium on the PATH, or set TOOLGATE_TEST_CHROMIUM")
	return ""
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findChromium(t)), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.WindowSize(1280, 900))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // Chromium will not start as root with its sandbox
	}
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, stop := chromedp.NewContext(allocator)
	must(t, chromedp.Do(ctx))
	console := chromedp.Console(ctx)
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		for message, err := range console {
			// The browser also logs each form that is answered with a 4xx status.
			if err == nil && (message.Type == chromedp.ConsoleError || message.Type == chromedp.ConsoleException) &&
				!strings.Contains(message.Text, "status of 4") && !strings.Contains(message.Text, "ERR_CONNECTION") {
				t.Errorf("the browser's console says: %s", message.Text)
			}
		}
	}()
	t.Cleanup(func() {
		stop()
		stopAllocator()
		<-drained
	})
	return &browser{t, ctx}
}

func (b *browser) do(what string, steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, stop := context.WithTimeout(b.ctx, waitTimeout)
	defer stop()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatalf("%s: %v\nThe page says:\n%s", what, err, b.eval("document.body.innerText"))
	}
}

// eval returns an expression's value as text, or "" while a page is loading.
func (b *browser) eval(expression string) string {
	ctx, stop := context.WithTimeout(b.ctx, 5*time.Second)
	defer stop()
	value, _ := chromedp.Run(ctx, chromedp.Evaluate[string](`document.readyState === "complete" ? String(`+expression+`) : ""`))
	return value
}

func (b *browser) until(what, condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(waitTimeout); b.eval("Boolean("+condition+")") != "true"; time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("gave up waiting for %s on %s. The page says:\n%s", what, b.eval("location.href"), b.eval("document.body.innerText"))
		}
	}
}

func (b *browser) open(url string) {
	b.t.Helper()
	b.do("opening "+url, chromedp.Navigate(url))
}

// sees waits until the page shows all the texts.
func (b *browser) sees(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until(strconv.Quote(text), fmt.Sprintf("document.body.innerText.includes(%q)", text))
	}
}

// press clicks, with the mouse, the first visible control whose text starts with
// label. For a link or a plain form it waits for the next page.
func (b *browser) press(label string) {
	b.t.Helper()
	b.until("a control named "+label, fmt.Sprintf(`!document.querySelector(".htmx-request:not([data-poll]), .htmx-settling") &&
		(window.pressed = [...document.querySelectorAll("a, button, label, summary")].find(
			(e) => e.checkVisibility() && !e.disabled && e.innerText.trim().startsWith(%q)))`, label))
	leaves := b.eval(
		`pressed.matches("a[href]:not([href^='#']), form:not([hx-post]) button:not([type=button], [hx-post], [hx-get])")`,
	) == "true"
	var x, y float64
	_, err := fmt.Sscan(
		b.eval(
			`(pressed.scrollIntoView({block: "center"}),`+
				` ((r) => (r.x + r.width / 2) + " " + (r.y + r.height / 2))(pressed.getClientRects()[0]))`,
		),
		&x,
		&y,
	)
	must(b.t, err)
	b.eval("window.confirm = () => true")
	b.do("pressing "+label, chromedp.MouseClickXY(x, y))
	if leaves {
		b.until("the page after "+label, "!window.pressed")
	}
}

// fill types into the input that a CSS selector picks, replacing what is there.
func (b *browser) fill(selector, text string) {
	b.t.Helper()
	b.until(selector, fmt.Sprintf(`((e) => e?.checkVisibility() && (e.value = "", e.focus(), true))(document.querySelector(%q))`, selector))
	b.do("typing into "+selector, chromedp.KeyEvent(strings.ReplaceAll(text, "\n", "\r")))
}

// choose picks an option of a select by its value.
func (b *browser) choose(selector, value string) {
	b.t.Helper()
	b.until(
		selector,
		fmt.Sprintf(
			`((e) => e && (e.value = %q, e.dispatchEvent(new Event("change", {bubbles: true}))))(document.querySelector(%q))`,
			value,
			selector,
		),
	)
}

// text returns an element's text, or an input's value.
func (b *browser) text(selector string) string {
	b.t.Helper()
	b.until(selector, fmt.Sprintf("document.querySelector(%q)", selector))
	return b.eval(fmt.Sprintf("((e) => e.form === undefined ? e.innerText : e.value)(document.querySelector(%q))", selector))
}

func (b *browser) signIn(url, email string) {
	b.t.Helper()
	b.open(url + "/login")
	b.fill("#email", email)
	b.fill("#password", testPassword)
	b.press("Sign in")
}

// inspect checks that the page fits a phone and passes axe-core, and saves pictures of it if asked to.
func (b *browser) inspect(name string) {
	b.t.Helper()
	folder := os.Getenv(screenshotsVariable)
	for _, look := range []struct {
		name, scheme string
		width        int64
	}{{"narrow", "light", 390}, {"dark", "dark", 1280}, {"light", "light", 1280}} {
		b.do("resizing", chromedp.EmulateViewport(look.width, 800), chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
			_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}}})
			return err
		}))
		b.until(name+" to fit "+look.name, "document.documentElement.scrollWidth <= document.documentElement.clientWidth")
		if axe := axeSource(); axe != "" {
			b.checkAccessibility(name+", "+look.name, axe)
		} else if os.Getenv("CI") != "" {
			b.t.Fatal("no axe-core: run the tests through .ci/with-peers")
		}
		if folder != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			must(b.t, err)
			must(b.t, os.WriteFile(filepath.Join(folder, name+"-"+look.name+".png"), picture, 0o600))
		}
	}
}

var axeSource = sync.OnceValue(func() string {
	source, _ := os.ReadFile(filepath.Join(os.Getenv("TOOLGATE_TEST_NPM_PREFIX"), "node_modules", "axe-core", "axe.min.js"))
	return string(source)
})

func (b *browser) checkAccessibility(what, axe string) {
	b.t.Helper()
	if b.eval("Boolean(window.axe)") != "true" {
		_, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](axe+";true"))
		must(b.t, err)
	}
	// Preloading would fetch the stylesheets, which only rules of other kinds need.
	b.eval(`(window.findings = null, axe.run({preload: false, resultTypes: ["violations"]}).then((report) => {
		window.findings = report.violations.filter((v) => ["serious", "critical"].includes(v.impact))
			.map((v) => v.id + ": " + v.nodes.slice(0, 3).map((n) => n.html.slice(0, 160) + " " + n.failureSummary).join("; "))
	}), "")`)
	b.until("axe-core's findings", "window.findings")
	if findings := b.eval(`findings.join("\n")`); findings != "" {
		b.t.Errorf("axe-core on %s:\n%s", what, findings)
	}
}
