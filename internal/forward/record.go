package forward

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/messages"
	"github.com/pleat-gateway/pleat/internal/prices"
	"github.com/pleat-gateway/pleat/internal/upstream"
)

func (x *exchange) report(c Call) {
	if x.hooks.Record != nil {
		x.hooks.Record(c)
	}
}

// record reports the client's call in hand. reply is nil if none came, and meter unless it was a success.
func (x *exchange) record(reply *http.Response, meter *upstream.Meter) {
	if x.hooks.Record != nil {
		x.hooks.Record(x.describe(reply, meter))
	}
}

// newCall returns a call under the key in use that has yet to be given its outcome.
func (x *exchange) newCall(purpose Purpose) Call {
	c := Call{Owner: x.caller.Owner, Purpose: purpose, KeyID: x.key.ID, SharedKey: x.shared, Mode: x.caller.Settings.Mode, Note: *x.note}
	if c.Note.Retried = slices.Clip(c.Note.Retried); x.call != nil {
		c.Model, c.Mode = x.call.Model(), x.call.Mode()
	}
	return c
}

func (c *Call) end(started time.Time, reply *http.Response) {
	if c.Started, c.Duration = started, time.Since(started); reply != nil {
		c.Status, c.RequestID = reply.StatusCode, reply.Header.Get("Request-Id")
	}
}

// charge sets the call's tokens and what they cost, and returns its model's price.
func (f *Forwarder) charge(c *Call, use prices.Use) prices.Price {
	table := f.Engine.Prices
	for _, run := range use.Runs {
		c.Tokens = c.Tokens.Plus(run.Tokens)
	}
	price, known := table.Of(c.Model)
	bill := table.Bill(c.Model, use)
	c.Price, c.PriceKnown, c.Dollars, c.Charges = price.At(use.Runs[len(use.Runs)-1].Tokens.Prompt()), known, bill.Dollars, bill.Charges
	c.Factor, _ = table.Factor(price, use.Fast, use.Geo)
	return price
}

func (x *exchange) describe(reply *http.Response, meter *upstream.Meter) Call {
	c := x.newCall(PurposeOther)
	c.end(x.sent, reply)
	switch {
	case x.call == nil:
		return c
	case isCount(x.r):
		c.Purpose = PurposeCountTokens
		return c
	}
	c.Purpose = PurposeMessages
	var one [1]prices.Run
	use := prices.Use{Runs: append(one[:0], prices.Run{Kind: prices.KindMessage})}
	if meter != nil {
		use = meter.Use(one[:0])
	}
	last := &use.Runs[len(use.Runs)-1]
	if meter != nil && !meter.Final {
		last.Tokens.Output, c.OutputEstimated = meter.Streamed(), true
	}
	// The API bills a prompt that it has begun on, even if the client leaves before it says so.
	if abandoned := meter != nil && !meter.Final || reply == nil && x.r.Context().Err() != nil; abandoned && last.Tokens.Prompt() == 0 {
		last.Tokens, c.InputEstimated, c.OutputEstimated = last.Tokens.Plus(x.call.Expected()), true, true
	}
	price := x.charge(&c, use)
	if direct := x.call.Direct(); direct.Prompt() > 0 && meter != nil && !c.InputEstimated && !last.Waived {
		if last.Model != "" { // a fallback answered
			price, _ = x.Engine.Price(last.Model)
		}
		prompt := meter.Answered()
		prompt.Output = 0
		// The estimate of the original is off by as much as that of what was sent.
		c.Saved = c.Factor * (price.Dollars(direct)*float64(prompt.Prompt())/float64(max(x.note.Estimate, 1)) - price.Dollars(prompt))
	}
	return c
}

// account returns the key in use, for a call of Pleat's own that may outlive the request.
func (x *exchange) account(purpose Purpose, model string) upstream.Account {
	account := upstream.Account{Client: x.client, Key: x.key.Secret}
	if x.hooks.Record == nil {
		return account
	}
	f, record, c := x.Forwarder, x.hooks.Record, x.newCall(purpose)
	account.Observe = func(o upstream.Outcome) {
		c := c // each call of the account starts from nothing
		c.Model = model
		c.end(o.Started, o.Reply)
		if o.Body != nil && purpose != PurposeWindow {
			meter := upstream.NewMeter(o.Reply.Header)
			meter.Feed(o.Body, true)
			f.charge(&c, meter.Use(nil))
			c.Saved = -c.Dollars
		}
		record(c)
	}
	return account
}

func (x *exchange) window(ctx context.Context, model string) int {
	if tokens, fresh := x.windows.Known(model); fresh {
		return tokens
	}
	return x.windows.Of(ctx, model, x.account(PurposeWindow, model))
}

func (x *exchange) ask(ctx context.Context, purpose string, body []byte) ([]byte, error) {
	var request struct {
		Model string `json:"model"`
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, messages.ErrShape
	}
	return x.account(Purpose(purpose), request.Model).Ask(ctx, body)
}

// Asker returns what a reranker calls the API with, outside of any request.
func (f *Forwarder) Asker(caller Caller) func(ctx context.Context, body []byte) ([]byte, error) {
	return func(ctx context.Context, body []byte) ([]byte, error) {
		return f.begin(caller, Hooks{}).ask(ctx, engine.AskRerank, body)
	}
}
