// Package mcp serves the fold tools over the Model Context Protocol. It keeps no sessions, so any
// replica answers any call.
package mcp

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pleat-gateway/pleat"
)

const (
	maxBody = 64 << 10
	// patience bounds the upload of a request, and then the work on it.
	patience = 30 * time.Second
	// callKey is where Claude Code puts the id of the model's tool call.
	callKey = "claudecode/toolUseId"
)

// Server answers MCP requests.
type Server struct {
	engine  *pleat.Engine
	logger  *slog.Logger
	handler http.Handler
	rations rations
}

type ownerKey struct{}

// New returns a server of the engine's threads.
func New(engine *pleat.Engine, logger *slog.Logger) *Server {
	s := &Server{engine: engine, logger: logger, rations: newRations()}
	server := sdk.NewServer(&sdk.Implementation{Name: "pleat", Title: "Pleat", Version: "1"}, &sdk.ServerOptions{
		Instructions: instructions,
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	for _, t := range tools() {
		server.AddTool(&sdk.Tool{
			Name: t.name, Description: t.description,
			InputSchema: &jsonschema.Schema{Type: "object", Properties: t.properties, Required: t.required},
			Annotations: &sdk.ToolAnnotations{ReadOnlyHint: t.readOnly, IdempotentHint: true, DestructiveHint: new(false), OpenWorldHint: new(false)},
			// A deferred tool would cost a round trip, and digests name only tools that are loaded.
			Meta: sdk.Meta{"anthropic/alwaysLoad": true, "anthropic/maxResultSizeChars": 2 * pageBytes},
		}, s.handle(t))
	}
	s.handler = sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: maxBody, PropagateRequestCancellation: true,
		// That check refuses a reverse proxy on the same host. A rebound page has no token to send.
		DisableLocalhostProtection: true,
	})
	return s
}

// Serve answers one request of an authenticated user.
func (s *Server) Serve(w http.ResponseWriter, r *http.Request, owner pleat.Owner) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(patience)) // Only a writer without a connection fails.
	s.handler.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), ownerKey{}, owner)))
}

// handle turns every failure of a tool into a result, which the model can read and act on.
func (s *Server) handle(t tool) sdk.ToolHandler {
	return func(ctx context.Context, request *sdk.CallToolRequest) (result *sdk.CallToolResult, _ error) {
		// The SDK runs tools on goroutines of its own, where a panic would end the process.
		defer func() {
			if cause := recover(); cause != nil {
				s.logger.ErrorContext(ctx, "an MCP tool panicked", "tool", t.name, "panic", cause)
				result = reply(messageFault, true)
			}
		}()
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		owner, ok := ctx.Value(ownerKey{}).(pleat.Owner)
		if !ok {
			return nil, errors.New("the request has no user")
		}
		done, refusal := s.rations.take(owner)
		if refusal != "" {
			return reply(refusal, true), nil
		}
		defer done()
		c := &call{engine: s.engine, owner: owner}
		c.id, _ = request.Params.Meta[callKey].(string)
		text, err := "", c.read(request.Params.Arguments)
		if err == nil {
			text, err = t.run(c, ctx)
		}
		if err != nil {
			return reply(s.explain(ctx, t.name, err), true), nil
		}
		return reply(text, false), nil
	}
}

func reply(text string, failed bool) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}, IsError: failed}
}

const messageFault = "Pleat could not answer just now. Try once more; if that fails, go on without it and tell the user."

// explain says what to do about an error. What the caller may not read is what does not exist.
func (s *Server) explain(ctx context.Context, tool string, err error) string {
	if field, ok := errors.AsType[*pleat.FieldError](err); ok {
		return field.Field + ": " + field.Reason + "."
	}
	switch {
	case errors.Is(err, pleat.ErrNotFound):
		return "Fold or thread not found. Copy the id from a digest or from list_folds; a teammate's thread must be shared with this user first."
	case errors.Is(err, pleat.ErrAmbiguous):
		return "Several threads match that id. Pass a longer id as thread."
	case errors.Is(err, pleat.ErrNoArchive):
		return "That detail is not in the archive, which is turned off, has expired or has yet to catch up. Read the file or run the command again."
	}
	if !errors.Is(err, context.Canceled) {
		s.logger.ErrorContext(ctx, "an MCP tool failed", "tool", tool, "error", err)
	}
	return messageFault
}
