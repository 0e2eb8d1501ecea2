package simulator

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Model is a model's limits and the rules that it applies.
type Model struct {
	// ID also answers to itself followed by a date, as in "-20251001".
	ID string
	// Window is the most prompt tokens that the model takes.
	Window int
	// Advertised is the window that the Models API reports. Zero means Window;
	// a negative number reports both limits as null.
	Advertised int
	// MaxOutput is the largest max_tokens.
	MaxOutput int
	// ReservesOutput also counts max_tokens against Window, as models before 4.5 do.
	ReservesOutput bool
	// MinCache is the shortest prefix, in tokens, that is cached.
	MinCache int
	// Binding models check the history before each thinking block, and refuse
	// manual thinking.
	Binding bool
	// AccountBound models drop thinking that was made under another key.
	AccountBound bool
	// Reads lists the other models whose thinking this one can read.
	Reads []string
	// SystemRole allows messages with the role "system".
	SystemRole bool
	// Prefill allows a request to end with an assistant message.
	Prefill bool
	// ForgetsThinking leaves earlier turns' thinking out of the prompt.
	ForgetsThinking bool
	// SmallImages scales images to 1568 pixels instead of 2576.
	SmallImages bool
	// ThinkingModes lists the accepted values of thinking.type; nil accepts any.
	ThinkingModes []string
	// NoForcedTool refuses a tool_choice of "any" or "tool".
	NoForcedTool bool
}

// DefaultModels returns the current Claude models. Where the documentation
// leaves open whether a model enforces a rule, it does.
func DefaultModels() []Model {
	const million, output = 1_000_000, 128_000
	plain := func(id string, minCache int, systemRole bool) Model {
		return Model{ID: "claude-" + id, Window: million, MaxOutput: output, MinCache: minCache, SystemRole: systemRole,
			SmallImages: strings.HasSuffix(id, "-4-6")}
	}
	binding := func(id string, accountBound bool, modes ...string) Model {
		m := plain(id, 512, true)
		m.Binding, m.AccountBound, m.NoForcedTool = true, accountBound, id != "haiku-5-5" && id != "sonnet-5-6"
		m.ThinkingModes = slices.Concat(modes, []string{"adaptive"})
		return m
	}
	old := func(id string, minCache int) Model {
		return Model{ID: "claude-" + id, Window: 200_000, MaxOutput: 64_000, MinCache: minCache, Prefill: true,
			SmallImages: true, ForgetsThinking: id != "opus-4-5"}
	}
	return []Model{
		binding("opus-5-6", true), binding("sonnet-5-6", true),
		binding("fable-5-2", true), binding("mythos-5-2", true),
		binding("fable-5-1", false), binding("mythos-5-1", false), binding("opus-5-5", false),
		binding("sonnet-5-5", true, "between_tools"), binding("haiku-5-5", true, "disabled"),
		plain("fable-5", 512, true), plain("mythos-5", 512, true), plain("opus-5", 512, true),
		plain("sonnet-5", 1024, false), plain("opus-4-8", 1024, true), plain("opus-4-7", 2048, false),
		plain("opus-4-6", 4096, false), plain("sonnet-4-6", 1024, false),
		old("opus-4-5", 4096), old("sonnet-4-5", 1024), old("haiku-4-5", 4096),
	}
}

// WithWindow returns DefaultModels with every window set to window, and
// reported as advertised (see Model.Advertised).
func WithWindow(window, advertised int) []Model {
	models := DefaultModels()
	for i := range models {
		models[i].Window, models[i].Advertised = window, advertised
	}
	return models
}

var dateSuffix = regexp.MustCompile(`-\d{8}$`)

// FindModel returns the model that answers to id.
func FindModel(models []Model, id string) (Model, bool) {
	undated := dateSuffix.ReplaceAllString(id, "")
	i := slices.IndexFunc(models, func(m Model) bool { return m.ID == id || m.ID == undated })
	if i < 0 {
		return Model{}, false
	}
	return models[i], true
}

func (s *Simulator) model(id string) (Model, *rejection) {
	model, ok := FindModel(s.config.Models, id)
	if !ok {
		return model, &rejection{status: http.StatusNotFound, message: "model: " + id}
	}
	return model, nil
}

type modelInfo struct {
	Type           string `json:"type"`
	ID             string `json:"id"`
	DisplayName    string `json:"display_name"`
	CreatedAt      string `json:"created_at"`
	Lifecycle      string `json:"lifecycle"`
	MaxInputTokens *int   `json:"max_input_tokens"`
	MaxTokens      *int   `json:"max_tokens"`
}

func (m Model) info() modelInfo {
	info := modelInfo{Type: "model", ID: m.ID, DisplayName: m.ID, CreatedAt: "2026-01-01T00:00:00Z", Lifecycle: "active"}
	switch {
	case m.Advertised == 0:
		info.MaxInputTokens, info.MaxTokens = &m.Window, &m.MaxOutput
	case m.Advertised > 0:
		info.MaxInputTokens, info.MaxTokens = &m.Advertised, &m.MaxOutput
	}
	return info
}

// describeModels answers both the list and a single model.
func (s *Simulator) describeModels(u *url.URL) ([]byte, *rejection) {
	if id, ok := strings.CutPrefix(u.Path, string(Models)+"/"); ok {
		model, rej := s.model(id)
		return encode(model.info()), rej
	}
	limit := 20
	if text := u.Query().Get("limit"); text != "" {
		var err error
		if limit, err = strconv.Atoi(text); err != nil || limit < 1 || limit > 1000 {
			return nil, invalid("limit: Input should be between 1 and 1000")
		}
	}
	after := u.Query().Get("after_id")
	rest := s.config.Models[1+slices.IndexFunc(s.config.Models, func(m Model) bool { return m.ID == after }):]
	page := struct {
		Data    []modelInfo `json:"data"`
		HasMore bool        `json:"has_more"`
		FirstID *string     `json:"first_id"`
		LastID  *string     `json:"last_id"`
	}{HasMore: len(rest) > limit}
	for _, model := range rest[:min(limit, len(rest))] {
		page.Data = append(page.Data, model.info())
		page.FirstID, page.LastID = &rest[0].ID, &model.ID
	}
	return encode(page), nil
}
