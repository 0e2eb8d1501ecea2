package connect

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const gateway = "https://pleat.example"

// home is a user's folder. Its settings file is absent until it is written.
type home struct {
	Client
	t *testing.T
}

func newHome(t *testing.T) home {
	dir := t.TempDir()
	return home{Client{File: filepath.Join(dir, ".claude", "settings.json"), Dir: filepath.Join(dir, "pleat")}, t}
}

func (h home) write(text string) home {
	require.NoError(h.t, os.MkdirAll(filepath.Dir(h.File), 0o700))
	require.NoError(h.t, os.WriteFile(h.File, []byte(text), 0o600))
	return h
}

func (h home) text() string {
	content, err := os.ReadFile(h.File)
	require.NoError(h.t, err)
	return string(content)
}

func (h home) connect(url string, more ...Setting) bool {
	changed, err := h.Connect(h.t.Context(), append(Settings(url, "helper"), more...))
	require.NoError(h.t, err)
	return changed
}

func (h home) disconnect() []string {
	kept, err := h.Disconnect(h.t.Context())
	require.NoError(h.t, err)
	return kept
}

func FuzzDisconnectRestoresEveryByte(f *testing.F) {
	for _, text := range []string{
		"", " \n", "\ufeff", "{}", "{ \r\n}\r\n", `{"env":null}`, `{"env":{ }}`, `{"z":1e3,"\u0065nv":{"A":"<é>"},"a":[{}]}`,
		"\ufeff{\r\n\t\"apiKeyHelper\" : 7 ,\r\n\t\"env\": {\"ANTHROPIC_BASE_URL\": \"x\", \"ENABLE_TOOL_SEARCH\": \"\\u0074rue\"}\r\n}",
		`{"a":1,}`, `{"env":[]}`,
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		h := newHome(t).write(text)
		plugin := Setting{[]string{"plugins", "pleat", "source"}, `{"path":"x"}`}
		if h.Check(append(Settings(gateway, "helper"), plugin)) != nil {
			return
		}
		h.connect("https://first.example")
		h.connect(gateway, plugin)
		assert.False(t, h.connect(gateway, plugin))
		d, err := parse(h.text())
		require.NoError(t, err)
		assert.True(t, same(quote(gateway), d.get([]string{"env", baseURL})))
		assert.Empty(t, h.disconnect())
		assert.Equal(t, text, h.text())
	})
}

func TestConnectWritesInTheFilesManner(t *testing.T) {
	t.Parallel()
	windows := strings.NewReplacer("\n", "\r\n")
	h := newHome(t).write(windows.Replace("\ufeff{\n\t\"z\": [1,  2],\n\t\"a\": 1.0\n}\n"))
	h.connect(gateway)
	assert.Equal(t, windows.Replace("\ufeff"+`{
	"z": [1,  2],
	"a": 1.0,
	"apiKeyHelper": "helper",
	"env": {
		"ANTHROPIC_BASE_URL": "https://pleat.example",
		"CLAUDE_CODE_API_KEY_HELPER_TTL_MS": "300000",
		"CLAUDE_CODE_GATEWAY_HINT_HEADERS": "1",
		"ENABLE_TOOL_SEARCH": "true"
	}
}
`), h.text())
}

func TestDisconnectRemovesWhatConnectCreated(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.connect(gateway)
	managed, err := Managed(Settings(gateway, "helper"))
	require.NoError(t, err)
	assert.Equal(t, managed, h.text())
	h.disconnect()
	assert.NoDirExists(t, filepath.Dir(h.File))
	_, err = h.Disconnect(t.Context())
	assert.ErrorIs(t, err, ErrNotConnected)
}

func TestDisconnectLeavesLaterChanges(t *testing.T) {
	t.Parallel()
	h := newHome(t).write(`{"apiKeyHelper":"mine"}`)
	h.connect(gateway)
	// Written anew in another order, as an editor or the client may.
	var settings struct {
		Env    map[string]string `json:"env"`
		Model  string            `json:"model"`
		Helper string            `json:"apiKeyHelper"`
	}
	require.NoError(t, json.Unmarshal([]byte(h.text()), &settings))
	settings.Model, settings.Env["ENABLE_TOOL_SEARCH"], settings.Env["MINE"] = "haiku", "auto", "1"
	edited, err := json.MarshalIndent(settings, "", "    ")
	require.NoError(t, err)
	assert.Equal(t, []string{"env.ENABLE_TOOL_SEARCH"}, h.write(string(edited)).disconnect())
	assert.JSONEq(t, `{"apiKeyHelper":"mine","model":"haiku","env":{"ENABLE_TOOL_SEARCH":"auto","MINE":"1"}}`, h.text())

	h.connect(gateway)
	h.write(strings.Replace(h.text(), `"helper"`, `"newer"`, 1)).connect(gateway)
	h.disconnect()
	assert.Contains(t, h.text(), `"newer"`)
}

func TestAFileThatCannotBeParsedIsLeft(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"{\n// note\n}": "line 2", "{\"a\":1,\n\"a\":2}": "duplicate", "[]": "not a JSON object", "{}{}": "line 1", "{": "line 1",
		`{"env":"x"}`: `"env" is not an object`, "\xff\xfe{\x00}\x00": "not UTF-8", strings.Repeat(" ", maxSettings+1): "larger than 4 MB",
	} {
		h := newHome(t).write(text)
		require.ErrorContains(t, h.Check(Settings(gateway, "")), want)
		_, err := h.Connect(t.Context(), Settings(gateway, ""))
		require.ErrorContains(t, err, want)
		assert.Equal(t, text, h.text())
	}
}

func TestALinkedFileStaysLinked(t *testing.T) {
	t.Parallel()
	h := newHome(t).write("{}")
	kept := filepath.Join(filepath.Dir(h.Dir), "dotfile.json")
	require.NoError(t, os.Rename(h.File, kept))
	require.NoError(t, os.Chmod(kept, 0o644))
	require.NoError(t, os.Symlink("../dotfile.json", h.File))
	h.connect(gateway)
	assert.Contains(t, h.text(), gateway)
	h.disconnect()
	_, err := os.Readlink(h.File)
	require.NoError(t, err)
	info, err := os.Stat(kept)
	require.NoError(t, err)
	assert.EqualValues(t, 0o644, info.Mode())
	assert.Equal(t, "{}", h.text())
}

func TestWarningsNameVariablesAndNoValues(t *testing.T) {
	t.Parallel()
	h := newHome(t).write(`{"env":{"ANTHROPIC_API_KEY":"private","CLAUDE_CODE_USE_VERTEX":"0"}}`)
	env := map[string]string{"ANTHROPIC_AUTH_TOKEN": "private", baseURL: gateway}
	warnings := h.Warnings(gateway, func(name string) string { return env[name] })
	require.Len(t, warnings, 2)
	assert.Contains(t, warnings[0], "ANTHROPIC_AUTH_TOKEN is set in this shell")
	assert.Contains(t, warnings[1], "ANTHROPIC_API_KEY is set in "+h.File)
	assert.NotContains(t, warnings[0]+warnings[1], "private")
}

func TestCommandKeepsWordsWhole(t *testing.T) {
	t.Parallel()
	const word = "/it's a/$(echo b) `echo c`;*\\\"é"
	line, err := Command("linux", "printf", "%s|", word, "")
	require.NoError(t, err)
	out, err := exec.CommandContext(t.Context(), "sh", "-c", line).Output()
	require.NoError(t, err)
	assert.Equal(t, word+"||", string(out))

	line, err = Command("windows", `C:\Program Files\gateway.exe`, "token")
	require.NoError(t, err)
	assert.Equal(t, `"C:/Program Files/gateway.exe" token`, line)
	_, err = Command("windows", `C:\%PATH%`)
	assert.ErrorContains(t, err, "cannot be quoted")
}

func TestAProgramFromGoRunIsCopied(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	built := home{Client{File: filepath.Join(t.TempDir(), "go-build123/b001/exe/gateway")}, t}.write("program")
	program, err := Program(built.File, h.Dir)
	require.NoError(t, err)
	assert.Equal(t, "program", home{Client{File: program}, t}.text())
	h.connect(gateway)
	h.disconnect()
	assert.NoFileExists(t, program)

	program, err = Program("/opt/pleat/gateway", h.Dir)
	require.NoError(t, err)
	assert.Equal(t, "/opt/pleat/gateway", program)
}
