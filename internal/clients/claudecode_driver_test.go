//go:build claudecode

package clients_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/simulator"
)

const (
	sessionID   = "3f0c9d52-6b1e-4c7a-9a55-0d8e2f7b1c44"
	maxTurns    = 8
	opus        = "claude-opus-5-6"
	haiku       = "claude-haiku-4-5"
	projectRule = "Name the worker in every report."
	skillText   = "Sort the failures by worker."
)

// variant is one way to run the client.
type variant struct {
	model string
	hints bool
	// systemRole says whether the client sends this model system messages.
	systemRole bool
}

func eachVariant(t *testing.T, test func(*testing.T, *claudeCode)) {
	t.Helper()
	for _, v := range []variant{
		{opus, true, true}, {opus, false, true}, {haiku, true, false}, {haiku, false, false},
	} {
		t.Run(fmt.Sprintf("%s hints=%t", v.model, v.hints), func(t *testing.T) {
			t.Parallel()
			c := newClaudeCode(t, v)
			test(t, c)
			first := c.Simulator.Calls(simulator.Messages)[0]
			assert.Equal(t, v.hints, first.Header.Get("X-Claude-Code-Request-Class") != "")
			assert.Equal(t, v.systemRole, bytes.Contains(first.Body, []byte(`"role":"system"`)))
		})
	}
}

// claudeCode is a running client, spoken to in its stream-json format.
type claudeCode struct {
	*session
	variant
	// temp keeps what the client writes to the temporary folder out of the system's.
	home, temp string
	// access holds the variables that say where the client goes, and with which credential.
	access []string
	input  io.Writer
	output *jsontext.Decoder
	stop   func()
}

// newClaudeCode starts a client that has the session's long-lived token.
func newClaudeCode(t *testing.T, v variant) *claudeCode {
	t.Helper()
	c := installClaudeCode(newSession(t), v)
	c.access = []string{"ANTHROPIC_BASE_URL=" + c.baseURL, "ANTHROPIC_AUTH_TOKEN=" + c.token}
	c.start("--session-id")
	return c
}

// installClaudeCode prepares a project and an empty home folder for a client that has yet to start.
func installClaudeCode(s *session, v variant) *claudeCode {
	t := s.t
	t.Helper()
	interfaces, err := net.Interfaces()
	require.NoError(t, err)
	for _, i := range interfaces {
		require.True(t, i.Flags&net.FlagLoopback != 0 || i.Flags&net.FlagUp == 0, "the client may reach only loopback: run scripts/test-claude-code")
	}
	c := &claudeCode{session: s, variant: v, home: t.TempDir(), temp: t.TempDir(), stop: func() {}}
	for turn := range maxTurns {
		for step := range stepsPerTurn {
			c.write(fileName(turn, step), fileText(fileName(turn, step)))
		}
	}
	c.write("CLAUDE.md", projectRule)
	c.write(".claude/skills/triage/SKILL.md", "---\nname: triage\ndescription: Triages logs\n---\n"+skillText)
	c.ask = c.say
	t.Cleanup(func() { c.stop() })
	return c
}

func (c *claudeCode) write(name, text string) {
	path := filepath.Join(c.dir, name)
	require.NoError(c.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(c.t, os.WriteFile(path, []byte(text), 0o600))
}

func (c *claudeCode) environment() []string {
	return append([]string{"HOME=" + c.home, "CLAUDE_CODE_TMPDIR=" + c.temp, "PATH=/usr/bin:/bin", "SHELL=/bin/bash", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}, c.access...)
}

// start runs the client with nothing of this process's environment.
func (c *claudeCode) start(sessionFlag string) {
	t := c.t
	binary := os.Getenv("PLEAT_TEST_CLAUDE")
	require.NotEmpty(t, binary, "run scripts/test-claude-code")
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	cmd := exec.CommandContext(ctx, binary, "-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose",
		sessionFlag, sessionID, "--model", c.model, "--permission-mode", "manual", "--allowedTools", "Bash,Read")
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = c.dir, t.Output(), time.Second
	cmd.Env = c.environment()
	if c.hints {
		cmd.Env = append(cmd.Env, "CLAUDE_CODE_GATEWAY_HINT_HEADERS=1")
	}
	input, err := cmd.StdinPipe()
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	c.input, c.output = input, jsontext.NewDecoder(output)
	c.stop = func() {
		defer cancel()
		assert.NoError(t, input.Close())
		_, _ = io.Copy(io.Discard, output) // Wait reports what went wrong
		assert.NoError(t, cmd.Wait())
	}
}

// resume ends the client, and has another one take the conversation up from its transcript.
func (c *claudeCode) resume() {
	c.stop()
	c.start("--resume")
}

// enter types a message.
func (c *claudeCode) enter(text string) error {
	quoted, err := json.Marshal(text)
	if err == nil {
		_, err = fmt.Fprintf(c.input, `{"type":"user","message":{"role":"user","content":%s}}`+"\n", quoted)
	}
	return err
}

func (c *claudeCode) say(text string) string {
	c.t.Helper()
	require.NoError(c.t, c.enter(text))
	return c.result()
}

// result waits for the end of a turn, and returns its final reply.
func (c *claudeCode) result() string {
	c.t.Helper()
	for {
		var event struct {
			Type    string `json:"type"`
			Result  string `json:"result"`
			IsError bool   `json:"is_error"`
		}
		require.NoError(c.t, json.UnmarshalDecode(c.output, &event))
		if event.Type == "result" {
			require.False(c.t, event.IsError, event.Result)
			return event.Result
		}
	}
}
