package simulator_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/simulator"
)

func TestStructureRules(t *testing.T) {
	t.Parallel()
	const (
		effort    = `{"role":"system","content":[],"output_config":{"effort":"low"}}`
		cleared   = `{"role":"system","content":"note","clear_at":"next_user_message"}`
		clearAt   = "mid-conversation-system-clear-at-2026-08-21"
		inline    = "inline-tools-2026-09-15"
		search    = `{"type":"server_tool_use","id":"s","name":"web_search","input":{}}`
		found     = `{"type":"web_search_tool_result","tool_use_id":"s","content":[]}`
		reference = `{"type":"tool_reference","tool_name":"Late"}`
		addition  = `{"type":"tool_addition","tool":{"type":"tool_reference","name":"Late"}}`
		defined   = `{"type":"tool_addition","tool":{"type":"tool_definition","definition":{"name":"Late"}}}`
		tools     = `,"tools":[{"name":"Read"},{"name":"Late","defer_loading":true}]`
		wait      = `,"tools":[{"type":"wait_20261101","name":"wait"}]`
		running   = `,"status":"running"`
		document  = `{"type":"document","source":{"type":"text","data":"d"},"citations":{"enabled":true}}`
		picture   = `{"type":"image","source":{"type":"url","url":"u"}}`
	)
	hi, ok, called := user(text("hi")), assistant(text("ok")), assistant(use("a"))
	cite := func(index string) string { return assistant(text("so", `,"citations":[{`+index+`}]`)) }
	answer := func(extra string) request { return of(hi, called, user(result("a", extra))) }
	async := of(hi, called, user(result("a", running)), ok, user(result("a", `,"status":"completed"`)))
	for name, test := range map[string]struct {
		request
		want string // empty if the request is valid
	}{
		"unknown parts":      {of(user(`{"type":"new","text":7,"content":{}}`, text("x", `,"new":1`))).with(`,"new":[]`), ""},
		"same role twice":    {of(hi, hi), ""},
		"no messages":        {of(), "at least one message is required"},
		"unknown role":       {of(`{"role":"tool","content":"x"}`), "messages.0: role: Input should be"},
		"no content":         {of(`{"role":"user"}`), "content: Field required"},
		"no type":            {of(user(`{}`)), "content.0.type: Field required"},
		"assistant first":    {of(ok, hi), "first message"},
		"prefill":            {of(hi, ok), "does not support assistant message prefill"},
		"old prefill":        {of(hi, ok).on(haiku), ""},
		"prefill space":      {of(hi, assistant(text("ok "))).on(haiku), "trailing whitespace"},
		"empty text":         {of(user(text(""))), "must be non-empty"},
		"blank text":         {of(user(text(" \n"))), "non-whitespace text"},
		"marked empty":       {of(user(text("", mark))), "cannot be set for empty text"},
		"empty user":         {of(`{"role":"user","content":""}`), "user messages must have non-empty content"},
		"empty assistant":    {of(hi, assistant(), hi), "all messages must have non-empty content"},
		"final thinking":     {of(hi, assistant(`{"type":"thinking","thinking":"","signature":"x"}`), hi), "final block"},
		"lone surrogate":     {of(`{"role":"user","content":"\ud83d cut"}`), "no low surrogate in string"},
		"invalid UTF-8":      {of("{\"role\":\"user\",\"content\":\"\xe2\x80\"}"), "not valid UTF-8"},
		"truncated":          {of(`{"role"`), "not valid JSON"},
		"split results":      {of(hi, assistant(use("a"), use("b")), user(result("b")), user(result("a"), text("x"))), ""},
		"missing result":     {of(hi, assistant(use("a"), use("b")), user(result("a"))), "immediately after: b."},
		"late result":        {of(hi, called, user(text("x"), result("a"))), "immediately after: a."},
		"orphan":             {of(hi, ok, user(result("a"))), "unexpected `tool_use_id` found in `tool_result` blocks: a."},
		"repeated call":      {of(hi, called, user(result("a")), called, user(result("a"))), "ids must be unique"},
		"repeated result":    {of(hi, called, user(result("a"), result("a"))), "a single result"},
		"call by user":       {of(user(use("a"))), "can only be in `assistant`"},
		"empty error":        {answer(`,"is_error":true`), "cannot be empty if `is_error`"},
		"picture error":      {answer(`,"is_error":true,"content":[` + picture + `]`), "must be type `text`"},
		"toolset":            {answer(`,"toolset_name":"browser"`), "toolset_name"},
		"async":              {async.with(wait), ""},
		"async, no wait":     {async, "wait_20261101"},
		"async error":        {answer(running + `,"is_error":true`), "cannot both be set"},
		"system":             {of(effort, hi, system(text("a")), system(text("b")), ok, effort, hi, system(text("c"))), ""},
		"system unsupported": {of(hi, system(text("a"))).on("claude-sonnet-5"), "not supported on this model"},
		"system first":       {of(system(text("a")), hi), "must follow a 'user' message"},
		"system after reply": {of(hi, ok, system(text("a")), ok, hi), "must follow a 'user' message"},
		"system before user": {of(hi, system(text("a")), effort, hi), "must precede an 'assistant' message"},
		"system empty":       {of(hi, system()), "at least one block"},
		"system after pause": {of(hi, assistant(search, found), system(text("a"))), ""},
		"clear_at":           {of(hi, cleared).using(clearAt), ""},
		"clear_at, no beta":  {of(hi, cleared), "clear_at: Extra inputs"},
		"clear_at, marked":   {of(hi, `{"role":"system","content":[`+text("a", mark)+`],"clear_at":"next_user_message"}`).using(clearAt), "only text"},
		"addition":           {of(hi, system(addition)).with(tools).using(inline), ""},
		"addition, defined":  {of(hi, system(defined, addition)).using(inline), ""},
		"addition, no beta":  {of(hi, system(addition)).with(tools), inline},
		"addition, unknown":  {of(hi, system(addition)).using(inline), "'Late' not found"},
		"addition by user":   {of(user(addition)).with(tools), "can only be in `system`"},
		"addition in pause":  {of(hi, assistant(search, found), system(addition)).with(tools).using(inline), "paused turn"},
		"server, later":      {of(hi, assistant(search, use("a")), user(result("a")), assistant(found, text("x")), hi), ""},
		"server, open":       {of(hi, assistant(search), hi), "without a corresponding `web_search_tool_result`"},
		"server, orphan":     {of(hi, assistant(found), hi), "found in `web_search_tool_result` blocks: s."},
		"reference":          {answer(`,"content":[` + reference + `]`).with(tools), ""},
		"reference, unknown": {answer(`,"content":[` + reference + `]`), "Tool reference 'Late' not found"},
		"reference, mixed":   {answer(`,"content":[` + reference + `,` + text("x") + `]`).with(tools), "cannot be mixed"},
		"all deferred":       {of(hi).with(`,"tools":[{"name":"Late","defer_loading":true}]`), "All tools cannot be deferred"},
		"citation":           {of(user(document), cite(`"document_index":0`), hi), ""},
		"dangling citation":  {of(user(document), cite(`"document_index":1`), hi), "Invalid document index 1"},
		"dangling search":    {of(hi, cite(`"search_result_index":0`), hi), "Invalid search result index 0"},
		"some citable":       {of(user(`{"type":"document","source":{"type":"text","data":"d"}}`, document)), "on all `document` blocks"},
		"too many pictures":  {of(user(slices.Repeat([]string{picture}, 101)...)).on(haiku), "101 + 0 > 100"},
		"four markers":       {of(user(slices.Repeat([]string{text("x", mark)}, 4)...)), ""},
		"five markers":       {of(user(slices.Repeat([]string{text("x", mark)}, 4)...)).with(mark), "Found 5."},
		"marker order":       {of(user(text("x", mark1h))).with(`,"system":[` + text("s", mark) + `]`), "must not come after"},
		"top-level ttl":      {of(user(text("x", mark1h))).with(mark), "ttl differs"},
		"field without beta": {of(hi).with(`,"context_management":{}`), "Extra inputs"},
		"manual on binding":  {of(hi).with(`,"thinking":{"type":"enabled"}`), "not supported for this model"},
		"forced tool":        {of(hi).with(`,"tool_choice":{"type":"any"}`), "tool_choice"},
		"new version":        {request{version: "2026-10-21", messages: []string{hi}, extra: `,"top_k":1`}, "Extra inputs"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim := fresh()
			for range 2 { // the second time from remembered messages
				call := test.send(t, sim)
				if test.want == "" {
					assert.Equal(t, http.StatusOK, call.Status, call.Rejection)
					continue
				}
				assert.Equal(t, http.StatusBadRequest, call.Status)
				assert.Contains(t, call.Rejection, test.want)
			}
		})
	}
}

func FuzzAnyBodyGetsAnAnswer(f *testing.F) {
	f.Add(of(user(text("hi", mark)), assistant(use("a")), user(result("a", `,"content":"x"`)), system(text("s"))).with(mark).body())
	f.Add(of(assistant(`{"type":"compaction","content":"c"}`, `{"type":"thinking","thinking":"","signature":""}`, text("x")),
		user(`{"type":"image","source":{"data":"R0lGODlh"}}`)).with(`,"stream":true,"tools":[{}],"system":"s"`).body())
	f.Add(`{"messages":[null],"system":null,"tools":[null]}`)
	sim := simulator.New(simulator.Config{NoRecord: true})
	f.Fuzz(func(t *testing.T, body string) {
		call := sim.Do(t.Context(), simulator.Messages, "key", nil, []byte(body))
		require.Contains(t, []int{200, 400, 404}, call.Status)
		require.Equal(t, call.Status == 200, call.Rejection == "")
	})
}
