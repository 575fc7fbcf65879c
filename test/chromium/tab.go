package chromium

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Tab is a page with storage of its own. A failure ends its test, and an uncaught error in the page fails it.
type Tab struct {
	t       testing.TB
	browser *Browser
	session string
}

// Open shows an address in a new tab, which is closed with the test.
func (b *Browser) Open(t testing.TB, url string) *Tab {
	t.Helper()
	var ids struct{ BrowserContextID, TargetID, SessionID string }
	must(t, b.call("", "Target.createBrowserContext", params{}, &ids))
	t.Cleanup(func() {
		b.mu.Lock()
		for _, complaint := range b.complaints[ids.SessionID] {
			t.Error("the browser complains:", complaint)
		}
		b.mu.Unlock()
		must(t, b.call("", "Target.disposeBrowserContext", params{"browserContextId": ids.BrowserContextID}, nil))
	})
	clipboard := []string{"clipboardReadWrite", "clipboardSanitizedWrite"}
	must(t, b.call("", "Browser.grantPermissions", params{"browserContextId": ids.BrowserContextID, "permissions": clipboard}, nil))
	must(t, b.call("", "Target.createTarget", params{"url": "about:blank", "browserContextId": ids.BrowserContextID}, &ids))
	must(t, b.call("", "Target.attachToTarget", params{"targetId": ids.TargetID, "flatten": true}, &ids))
	tab := &Tab{t, b, ids.SessionID}
	tab.call("Runtime.enable", params{}, nil)
	tab.call("Log.enable", params{}, nil)
	tab.call("Emulation.setFocusEmulationEnabled", params{"enabled": true}, nil)
	tab.Resize(1440, 900)
	tab.Go(url)
	return tab
}

func (t *Tab) call(method string, with params, result any) {
	t.t.Helper()
	must(t.t, t.browser.call(t.session, method, with, result))
}

// Go leaves for an address.
func (t *Tab) Go(url string) { t.call("Page.navigate", params{"url": url}, nil) }

// Resize sets the size of the window's inside.
func (t *Tab) Resize(width, height int) {
	t.call("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil)
}

// Prefer tells the page that the user likes "light" or "dark".
func (t *Tab) Prefer(scheme string) {
	t.call("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
}

// Complaints takes the errors so far, for a test that expects some.
func (t *Tab) Complaints() []string {
	t.browser.mu.Lock()
	defer t.browser.mu.Unlock()
	defer delete(t.browser.complaints, t.session)
	return t.browser.complaints[t.session]
}

func (t *Tab) eval(expression string) (string, error) {
	var answer struct {
		Result           struct{ Value string }
		ExceptionDetails json.RawMessage
	}
	err := t.browser.call(t.session, "Runtime.evaluate", params{"expression": "(async () => String(await (" + expression + ")))()", "awaitPromise": true}, &answer)
	if answer.ExceptionDetails != nil {
		err = errors.New(string(answer.ExceptionDetails))
	}
	return answer.Result.Value, err
}

// Eval gives the value of a JavaScript expression or promise, as text.
func (t *Tab) Eval(expression string) string {
	t.t.Helper()
	value, err := t.eval(expression)
	must(t.t, err)
	return value
}

// await forgives errors until its time is up, since a page that is loading answers with them.
func (t *Tab) await(expression, what string, good func(string) bool) {
	t.t.Helper()
	var value string
	var last error
	err := wait.PollUntilContextTimeout(context.Background(), 25*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		value, last = t.eval(expression)
		return last == nil && good(value), nil
	})
	if err != nil {
		t.t.Fatalf("waiting until %s\n%s: it is %q (%v)", expression, what, value, last)
	}
}

// Await waits until an expression has this value.
func (t *Tab) Await(expression, want string) {
	t.t.Helper()
	t.await(expression, fmt.Sprintf("is %q", want), func(value string) bool { return value == want })
}

// AwaitText waits until the elements that a selector finds show all these phrases. Any run of white space reads as one space.
func (t *Tab) AwaitText(selector string, phrases ...string) {
	t.t.Helper()
	expression := All(selector, "e.checkVisibility() ? e.innerText : ''") + `.join(" ").replace(/\s+/g, " ")`
	t.await(expression, fmt.Sprintf("has %q", phrases), func(text string) bool {
		for _, phrase := range phrases {
			if !strings.Contains(text, phrase) {
				return false
			}
		}
		return true
	})
}

// All is an expression that maps each element e of a selector.
func All(selector, each string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => %s)", selector, each)
}

// Click waits for an element and clicks it. It uses no coordinates, which a live page may change under the pointer.
func (t *Tab) Click(selector string) {
	t.t.Helper()
	t.Await(fmt.Sprintf("(e => e?.checkVisibility() && (e.focus(), e.click(), true))(document.querySelector(%q))", selector), "true")
}

// Type enters text where the focus is.
func (t *Tab) Type(text string) { t.call("Input.insertText", params{"text": text}, nil) }

var keys = map[string]struct {
	code int
	text string
}{
	"Tab": {9, ""}, "Enter": {13, "\r"}, "Escape": {27, ""}, "End": {35, ""}, "Home": {36, ""},
	"ArrowLeft": {37, ""}, "ArrowUp": {38, ""}, "ArrowRight": {39, ""}, "ArrowDown": {40, ""}, "/": {191, "/"},
}

// Press presses keys one after another, by their names in a KeyboardEvent.
func (t *Tab) Press(names ...string) {
	t.t.Helper()
	for _, name := range names {
		key := keys[name]
		t.call("Input.dispatchKeyEvent", params{"type": "keyDown", "key": name, "windowsVirtualKeyCode": key.code, "text": key.text}, nil)
		t.call("Input.dispatchKeyEvent", params{"type": "keyUp", "key": name, "windowsVirtualKeyCode": key.code}, nil)
	}
}

// Screenshot is what the window shows, as a PNG.
func (t *Tab) Screenshot() []byte {
	t.t.Helper()
	var shot struct{ Data []byte }
	t.call("Page.captureScreenshot", params{}, &shot)
	return shot.Data
}

// Offline cuts the page off from every server, or ends that.
func (t *Tab) Offline(offline bool) {
	t.call("Network.enable", params{}, nil)
	t.call("Network.emulateNetworkConditions", params{"offline": offline, "latency": 0, "downloadThroughput": -1, "uploadThroughput": -1}, nil)
}
