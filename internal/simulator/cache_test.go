package simulator_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/simulator"
)

// thousand is a text block of 1000 tokens at one byte a token.
func thousand(letter string, extra ...string) string {
	return text(strings.Repeat(letter, 997), extra...)
}

func bytewise(now *time.Time) *simulator.Simulator {
	return simulator.New(simulator.Config{BytesPerToken: 1, Clock: func() time.Time { return *now }})
}

func TestCacheBillsByClassAndExpires(t *testing.T) {
	t.Parallel()
	var now time.Time
	sim := bytewise(&now)
	r := of(user(thousand("a", mark1h), thousand("b"), thousand("c", mark), thousand("d")))
	var total simulator.Usage
	for _, step := range []struct {
		wait              time.Duration
		read, short, long int
	}{
		{0, 0, 2000, 1000}, {4 * time.Minute, 3000, 0, 0}, {4 * time.Minute, 3000, 0, 0},
		{5 * time.Minute, 1000, 2000, 0}, {59 * time.Minute, 1000, 2000, 0}, {time.Hour, 0, 2000, 1000},
	} {
		now = now.Add(step.wait)
		want := simulator.Usage{Input: 1000, CacheRead: step.read, CacheWrite5m: step.short, CacheWrite1h: step.long, Output: 6}
		assert.Equal(t, want, r.ok(t, sim).Usage)
		total = total.Plus(want)
	}
	assert.Equal(t, map[simulator.Account]simulator.Usage{{Key: "key", Model: opus}: total}, sim.Ledger())
}

func TestWhatTheCacheFinds(t *testing.T) {
	t.Parallel()
	first := of(user(thousand("a", mark))).with(`,"system":[` + thousand("s", mark) + `]`)
	grown := func(blocks int) request {
		r := first
		r.messages = []string{user(slices.Concat([]string{thousand("a")}, slices.Repeat([]string{text("x")}, blocks))...)}
		return r.with(mark)
	}
	var calls, results []string
	for i := range 30 {
		calls, results = append(calls, use(fmt.Sprint(i))), append(results, result(fmt.Sprint(i)))
	}
	parallel := grown(0)
	parallel.messages = append(parallel.messages, assistant(calls...), user(results...))
	for name, test := range map[string]struct {
		request
		read int
	}{
		"within the look-back": {grown(19), 2000},
		"past the look-back":   {grown(20), 1000},
		"runs count once":      {parallel, 2000},
		"no marker":            {first.replace(mark, ""), 0},
		"edited message":       {first.replace("aaa", "bbb"), 1000},
		"tool choice":          {first.with(`,"tool_choice":{"type":"none"}`), 1000},
		"tools":                {first.with(`,"tools":[{"name":"Read"}]`), 0},
		"another account":      {first.as("2"), 0},
		"another model":        {first.on("claude-sonnet-5-6"), 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim := bytewise(new(time.Time))
			first.ok(t, sim)
			assert.Equal(t, test.read, test.ok(t, sim).Usage.CacheRead)
		})
	}
	assert.Equal(t, 2000, first.on(haiku).ok(t, bytewise(new(time.Time))).Usage.Input, "below the model's minimum")
}

func TestKeyOrderOfAToolInputMattersToTheCache(t *testing.T) {
	t.Parallel()
	sim := fresh()
	r := of(user(thousand("a"), thousand("b")), assistant(use("a")), user(result("a"))).with(mark)
	r.ok(t, sim)
	assert.Positive(t, r.replace(`"a":1,`, ` "a": 1, `).ok(t, sim).Usage.CacheRead)
	assert.Zero(t, r.replace(`"a":1,"b":2`, `"b":2,"a":1`).ok(t, sim).Usage.CacheRead)
}

func TestDateClock(t *testing.T) {
	t.Parallel()
	sim := simulator.New(simulator.Config{DateClock: true, BytesPerToken: 1, NoRecord: true})
	read := func(clock string) int {
		header := http.Header{"Date": {"Fri, 01 Jan 2027 " + clock + " GMT"}}
		return sim.Do(t.Context(), simulator.Messages, "key", header, []byte(of(user(thousand("a", mark))).body())).Usage.CacheRead
	}
	assert.Equal(t, []int{0, 1000, 0}, []int{read("10:00:00"), read("10:04:59"), read("10:10:00")})
	assert.Empty(t, sim.Calls())
}

func TestTokenCounts(t *testing.T) {
	t.Parallel()
	source := func(kind string, data []byte) string {
		return fmt.Sprintf(`{"type":%q,"source":{"type":"base64","data":%q}}`, kind, base64.StdEncoding.EncodeToString(data))
	}
	picture := func(width, height int) string {
		var out bytes.Buffer
		require.NoError(t, png.Encode(&out, image.NewGray(image.Rect(0, 0, width, height))))
		return source("image", out.Bytes())
	}
	count := func(model, block string) int {
		return fresh().Do(t.Context(), simulator.CountTokens, "key", nil, []byte(of(user(block)).on(model).body())).Usage.Input - 3
	}
	assert.Equal(t, 1000, count(opus, text(strings.Repeat("x", 2400))))
	assert.Equal(t, 10*3, count(opus, picture(280, 57)))
	assert.Equal(t, 92*2, count(opus, picture(5152, 112)))
	assert.Equal(t, 1568, count(haiku, picture(1500, 1500)))
	assert.Equal(t, 6000, count(opus, source("document", []byte("%PDF <</Type /Pages>> <</Type /Page>> <</Type/Page>>"))))
}

func TestOverflow(t *testing.T) {
	t.Parallel()
	models := simulator.WithWindow(1000, 5000)
	models[1].ReservesOutput = true
	sim := simulator.New(simulator.Config{BytesPerToken: 1, Models: models})
	of(user(thousand("a"))).ok(t, sim)
	assert.Equal(t, "prompt is too long: 1004 tokens > 1000 maximum", of(user(thousand("a"), text("x"))).send(t, sim).Rejection)
	assert.Contains(t, of(user(thousand("a"))).on(models[1].ID).send(t, sim).Rejection, "context limit: 1000 + 100 > 1000")
	assert.Len(t, sim.Rejections(), 2)
}

func TestExtendsAndSees(t *testing.T) {
	t.Parallel()
	sim, ok := fresh(), assistant(text("ok"))
	assert.True(t, of(user(text("one", mark))).ok(t, sim).Extends)
	assert.True(t, of(user(text("elsewhere"))).with(`,"metadata":{"user_id":"b"}`).ok(t, sim).Extends)
	of(user(text(""))).send(t, sim)
	assert.True(t, of(`{"role":"user","content":"one"}`, ok, user(text("two"))).ok(t, sim).Extends)
	assert.False(t, of(user(text("one"))).ok(t, sim).Extends)

	call := of(user(text("uno")), `{"role":"system","content":"passing","clear_at":"next_user_message"}`,
		assistant(`{"type":"tool_use","id":"a","name":"Edit","input":{"new":"x\ny"}}`), user(result("a", `,"content":"say \"hi\""`))).
		using("mid-conversation-system-clear-at-2026-08-21").ok(t, sim)
	assert.False(t, call.Extends)
	assert.Equal(t, []bool{true, true, false}, []bool{call.Sees("x\ny"), call.Sees(`say "hi"`), call.Sees("passing")})
}
