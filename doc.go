// Package pleat folds old tool work out of long conversations with the Anthropic Messages API, so
// that prompts stay small and cheap and no detail is lost. The Pleat gateway is one host of it.
//
// A host keeps sending its whole history, and an [Engine] decides what goes upstream. There are
// three ways in:
//
//   - [Engine.Middleware] folds the requests of the official Go SDK.
//   - [Engine.Handler] is a whole forwarding server.
//   - [Engine.Rewrite] folds one request body, for a host that sends it by itself.
//
// What was decided about a thread is kept in a [Store], in memory by default. The prompt cache and
// the model's thinking are bound to what Pleat sent, so a thread that outlives its store loses both once.
//
// The package reads no files, environment variables or global state.
package pleat
