package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

const (
	// checkTimeout bounds each check that spends nothing.
	checkTimeout = 20 * time.Second
	// expiryNotice is how long before its end a token gets a warning.
	expiryNotice = 14 * 24 * time.Hour

	fixAddress = "Start the gateway with `gateway serve`, or give its address with --url."
	fixToken   = "Put a valid Pleat token in GATEWAY_TOKEN. An admin mints one with `gateway tokens create USER`."
	fixKey     = "Set your own key with `gateway keys set`, or have an admin set the team's with `gateway keys set-team`."
	fixLog     = "See the gateway's log for the cause."
)

// modelInfo is what the Models API says of a model.
type modelInfo struct {
	Window       int `json:"max_input_tokens"`
	Capabilities struct {
		Thinking struct {
			Types struct{ Adaptive, Enabled struct{ Supported bool } }
		}
	}
}

// Examine runs the checks that spend nothing. It leaves out those that depend on one that failed.
func (d *Doctor) Examine(ctx context.Context) {
	run := func(check func(context.Context) bool) bool {
		ctx, cancel := context.WithTimeout(ctx, checkTimeout)
		defer cancel()
		return check(ctx)
	}
	d.add(d.transport())
	if !run(d.reachable) || !run(d.ready) || !run(d.token) {
		return
	}
	if d.hasKey() && run(d.upstream) {
		run(d.window)
	}
	run(d.settings)
}

func (d *Doctor) transport() Check {
	switch {
	case d.URL.Scheme == "https":
		return Check{"transport", OK, "HTTPS", ""}
	case d.Loopback:
		return Check{"transport", OK, "plain HTTP, on loopback only", ""}
	}
	return Check{"transport", Warn, "plain HTTP to " + d.URL.Host + ": tokens and conversations cross the network unencrypted",
		"Put a TLS proxy in front of the gateway, and use its https:// address."}
}

func (d *Doctor) reachable(ctx context.Context) bool {
	if _, err := d.call(ctx, "/healthz", nil, nil, nil); err != nil {
		return d.add(Check{"gateway", Fail, err.Error(), fixAddress})
	}
	return d.add(Check{"gateway", OK, "answers at " + d.URL.String(), ""})
}

func (d *Doctor) ready(ctx context.Context) bool {
	if _, err := d.call(ctx, "/readyz/database", nil, nil, nil); err != nil {
		return d.add(Check{"database", Fail, err.Error(), "Check that Postgres runs, and the gateway's --database-url. " + fixLog})
	}
	return d.add(Check{"database", OK, "connected", ""})
}

func (d *Doctor) token(ctx context.Context) bool {
	if d.NoToken != nil {
		return d.add(Check{"token", Fail, d.NoToken.Error(), fixToken})
	}
	reply, err := d.Admin.GetMeWithResponse(ctx)
	switch {
	case statusOf(err) == http.StatusUnauthorized:
		return d.add(Check{"token", Fail, err.Error(), fixToken})
	case err != nil:
		return d.add(Check{"token", Fail, err.Error(), "Check that a proxy passes /admin/v1 on to the gateway. " + fixLog})
	case reply.JSON200 == nil || reply.JSON200.Name == "":
		return d.add(Check{"token", Fail, "what answers at this address is not Pleat's admin API", fixAddress})
	}
	me := reply.JSON200
	d.user, d.key = me.Name, me.Key
	detail := fmt.Sprintf("%s (%s of %s), valid until %s", me.Name, me.Role, me.Tenant, me.TokenExpiresAt.UTC().Format("2006-01-02 15:04 MST"))
	if time.Until(me.TokenExpiresAt) < expiryNotice {
		return d.add(Check{"token", Warn, detail + ", which is soon", fixToken})
	}
	return d.add(Check{"token", OK, detail, ""})
}

func (d *Doctor) keyName() string {
	if d.key == api.KeySourceOwn {
		return "your own key"
	}
	return "the team's key"
}

func (d *Doctor) hasKey() bool {
	if d.key == api.KeySourceNone {
		return d.add(Check{"key", Fail, "the gateway has no Anthropic API key for this user", fixKey})
	}
	return d.add(Check{"key", OK, "requests go upstream under " + d.keyName(), ""})
}

func (d *Doctor) upstream(ctx context.Context) bool {
	_, err := d.call(ctx, "/v1/models?limit=1", nil, nil, new(json.RawMessage))
	switch {
	case err == nil:
		return d.add(Check{"upstream", OK, "reachable, and accepts " + d.keyName(), ""})
	case statusOf(err) == http.StatusNotFound:
		return d.add(Check{"upstream", Warn, "has no Models API, so the key is untested: " + err.Error(),
			"Check that the gateway's --upstream is the API's base URL, without /v1."})
	}
	return d.add(Check{"upstream", Fail, err.Error(), upstreamFix(err)})
}

// upstreamFix says what to do about a call that did not get through to the API.
func upstreamFix(err error) string {
	switch statusOf(err) {
	case http.StatusForbidden:
		return fixKey
	case http.StatusPaymentRequired:
		return "Check the billing of the key's account."
	case http.StatusNotFound:
		return "Choose a model that the key may use with --model."
	case http.StatusBadRequest:
		return "The message is the API's. If it is about the model, choose another with --model."
	case http.StatusTooManyRequests:
		return "Wait, and run the check again."
	}
	return "Run the check again. If that fails too, check the gateway's --upstream and its way out to the network. " + fixLog
}

func (d *Doctor) window(ctx context.Context) bool {
	const unknown = "Check the id given with --model. Without a window, Pleat learns the limit from the first prompt that is refused as too long."
	switch _, err := d.call(ctx, "/v1/models/"+url.PathEscape(d.Model), nil, nil, &d.model); {
	case err != nil:
		return d.add(Check{"window", Warn, "the Models API does not describe " + d.Model + ": " + err.Error(), unknown})
	case d.model.Window <= 0:
		return d.add(Check{"window", Warn, "the Models API gives no context window for " + d.Model, unknown})
	}
	return d.add(Check{"window", OK, fmt.Sprintf("%s takes %d tokens", d.Model, d.model.Window), ""})
}

func (d *Doctor) settings(ctx context.Context) bool {
	reply, err := d.Admin.GetUserSettingsWithResponse(ctx, d.user)
	if err != nil {
		return d.add(Check{"settings", Fail, err.Error(), fixLog})
	}
	if reply.JSON200 == nil {
		return d.add(Check{"settings", Fail, "the reply is not JSON", fixAddress})
	}
	found := surprises(*reply.JSON200, d.user)
	for _, c := range found {
		d.add(c)
	}
	return len(found) > 0 || d.add(Check{"settings", OK, "mode " + string(reply.JSON200.Mode), ""})
}

// Below these, a limit is more likely a slip than a choice; above highCompactAt an estimate has no room to err.
const (
	lowCompactAt, highCompactAt = 0.2, 0.97
	lowClientCompactAt          = 50_000
)

// surprises returns a warning for each of a user's settings that does what they may not expect.
func surprises(s api.Settings, user string) (found []Check) {
	if s.Paused {
		return []Check{{"settings", Warn, "the tenant is paused: nothing is folded unless someone asks, so nothing is saved",
			"Unless that is meant, have an admin run `gateway settings set paused=false`."}}
	}
	warn := func(applies bool, setting, format string, args ...any) {
		if applies {
			fix := "have an admin run `gateway settings set " + setting + "=default`."
			if s.Origins[setting] == api.SettingOriginUser {
				fix = "run `gateway settings set " + setting + "=default --user " + user + "`."
			}
			found = append(found, Check{"settings", Warn, setting + " is " + fmt.Sprintf(format, args...), "Unless that is meant, " + fix})
		}
	}
	mode, defaults := rewrite.Mode(s.Mode), rewrite.DefaultSettings()
	if mode == rewrite.ModeOff || mode == rewrite.ModeObserve {
		warn(true, "mode", "%s: nothing is folded unless someone asks, so nothing is saved", mode)
		return found
	}
	warn(mode == rewrite.ModeCompact, "mode", "compact: threads are cut only near the limit, which saves little")
	warn(s.KeepTurns > 0, "keep_turns", "%d: older turns are dropped, with the user's words in them", s.KeepTurns)
	warn(!s.MidTurn && mode != rewrite.ModeCompact, "mid_turn", "off: a long turn is not cut before the limit forces it")
	warn(s.CompactAt < lowCompactAt, "compact_at", "%g: threads are cut at a small share of the window, whatever that costs", s.CompactAt)
	warn(s.CompactAt > highCompactAt, "compact_at", "%g: a prompt may be refused as too long before it is cut", s.CompactAt)
	warn(s.ClientCompactAt < lowClientCompactAt, "client_compact_at", "%d: Claude Code's threads are cut very often", s.ClientCompactAt)
	warn(s.ClientCompactAt > defaults.ClientCompactAt, "client_compact_at",
		"%d: Claude Code compacts by itself before that, unless its own window was raised", s.ClientCompactAt)
	return found
}
