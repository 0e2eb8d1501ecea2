package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

// The operations of this file return conversation. They find their thread with readable, which
// knows no roles, and never with thread, which lets an admin reach everybody's.

const maxSearchWords = 2000

func readerOf(caller *tenants.Identity) pleat.Owner {
	return pleat.Owner{Tenant: caller.Tenant.String(), User: caller.ID.String()}
}

// readable finds a thread that the caller owns or was given to read.
func (s *server) readable(ctx context.Context, id string) (pleat.Owner, pleat.Ref, error) {
	reader := readerOf(callerOf(ctx))
	ref, err := s.Engine.Find(ctx, reader, id)
	if errors.Is(err, pleat.ErrNotFound) {
		err = &refusal{http.StatusNotFound, "no such thread among yours and those shared with you; an id needs 4 characters or more"}
	}
	return reader, ref, err
}

func (s *server) ListFolds(ctx context.Context, r api.ListFoldsRequestObject) (api.ListFoldsResponseObject, error) {
	_, ref, err := s.readable(ctx, r.ID)
	if err != nil {
		return nil, err
	}
	folds, err := s.Engine.Folds(ctx, ref)
	return api.ListFolds200JSONResponse{Thread: ref.Thread, Folds: each(folds, func(f pleat.FoldInfo) api.FoldInfo {
		return api.FoldInfo{ID: f.ID, Turn: f.Turn, State: f.State, Tokens: f.Tokens, Relevance: f.Relevance, Summary: f.Summary, Files: listOf(f.Files)}
	})}, err
}

func (s *server) GetFold(ctx context.Context, r api.GetFoldRequestObject) (api.GetFoldResponseObject, error) {
	reader, ref, err := s.readable(ctx, r.ID)
	if err != nil {
		return nil, err
	}
	id := strings.ToLower(r.Fold)
	if strings.HasPrefix(id, "t") {
		id = ref.Thread + "-" + id
	}
	text, err := s.Engine.Unfold(ctx, reader, ref, id)
	if errors.Is(err, pleat.ErrNotFound) {
		err = &refusal{http.StatusNotFound, "no such fold or turn"}
	}
	return api.GetFold200JSONResponse{Thread: ref.Thread, Text: text}, err
}

func (s *server) SearchThread(ctx context.Context, r api.SearchThreadRequestObject) (api.SearchThreadResponseObject, error) {
	words := valueOr(r.Params.Q, "")
	if len(words) > maxSearchWords {
		return nil, &pleat.FieldError{Field: "q", Reason: fmt.Sprintf("must be at most %d bytes", maxSearchWords)}
	}
	reader, ref, err := s.readable(ctx, r.ID)
	if err != nil {
		return nil, err
	}
	found, err := s.Engine.Search(ctx, reader, ref, words)
	return api.SearchThread200JSONResponse{Thread: ref.Thread, Excerpts: each(found, func(e pleat.Excerpt) api.Excerpt {
		return api.Excerpt{Fold: e.Fold, Source: e.Source, Score: e.Score, Text: e.Text}
	})}, err
}

func (s *server) GetTranscript(ctx context.Context, r api.GetTranscriptRequestObject) (api.GetTranscriptResponseObject, error) {
	reader, ref, err := s.readable(ctx, r.ID)
	if err != nil {
		return nil, err
	}
	transcript, err := s.Engine.Transcript(ctx, reader, ref)
	if err != nil {
		return nil, err
	}
	files, err := pleat.RenderTranscript(transcript, pleat.TranscriptFormat(valueOr(r.Params.Format, string(pleat.FormatMarkdown))))
	return api.GetTranscript200JSONResponse{Thread: ref.Thread, Files: each(files, func(f pleat.File) api.TranscriptFile {
		return api.TranscriptFile(f)
	})}, err
}

func (s *server) GetLastSent(ctx context.Context, r api.GetLastSentRequestObject) (api.GetLastSentResponseObject, error) {
	reader, ref, err := s.readable(ctx, r.ID)
	if err != nil {
		return nil, err
	}
	// The body holds the system prompt, and what was attached from other threads.
	if ref.Owner != reader {
		return nil, &refusal{http.StatusForbidden, "only a thread's owner can see what the model was sent"}
	}
	body, err := s.Engine.LastSent(ctx, ref)
	return sentBody(body), err
}

// sentBody is written as it is. The generated response would encode it anew.
type sentBody []byte

func (b sentBody) VisitGetLastSentResponse(w http.ResponseWriter) error {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_, err := w.Write(b)
	return err
}
