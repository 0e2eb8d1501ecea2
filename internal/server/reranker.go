package server

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

func (s *server) GetReranker(ctx context.Context, _ api.GetRerankerRequestObject) (api.GetRerankerResponseObject, error) {
	reranker, err := s.Tenants.Reranker(ctx, callerOf(ctx).Tenant)
	if errors.Is(err, tenants.ErrNoReranker) {
		return api.GetReranker200JSONResponse{Provider: api.RerankerProviderOff}, nil
	}
	return api.GetReranker200JSONResponse(rerankerJSON(reranker)), err
}

func (s *server) SetReranker(ctx context.Context, r api.SetRerankerRequestObject) (api.SetRerankerResponseObject, error) {
	caller, body := callerOf(ctx), r.Body
	if tenants.Canonical(body.Provider) == string(api.RerankerProviderOff) {
		return api.SetReranker200JSONResponse{Provider: api.RerankerProviderOff}, s.Tenants.DeleteReranker(ctx, caller.Tenant)
	}
	reranker, err := s.Tenants.SetReranker(ctx, caller.Tenant, caller.Name, tenants.RerankerConfig{
		Provider: body.Provider, Model: body.Model, Endpoint: body.Endpoint,
		TimeoutMS:  valueOr(body.TimeoutMs, int(engine.DefaultRerankTimeout.Milliseconds())),
		Candidates: valueOr(body.Candidates, engine.DefaultRerankCandidates),
	}, body.APIKey)
	return api.SetReranker200JSONResponse(rerankerJSON(reranker)), err
}

func (s *server) DeleteReranker(ctx context.Context, _ api.DeleteRerankerRequestObject) (api.DeleteRerankerResponseObject, error) {
	return api.DeleteReranker204Response{}, s.Tenants.DeleteReranker(ctx, callerOf(ctx).Tenant)
}

// TestReranker sends made-up text, so that a test shows nobody's work to the provider.
func (s *server) TestReranker(ctx context.Context, _ api.TestRerankerRequestObject) (api.TestRerankerResponseObject, error) {
	caller := callerOf(ctx)
	reranking, err := s.Tenants.Reranking(ctx, caller.Tenant)
	if err != nil {
		return nil, err
	}
	ranking := pleat.Ranking{Query: "Why did the database migration fail?", Documents: []string{
		"Read: README.md\nRun make to build the site.",
		"Bash: npm test\n42 passing",
		"Bash: make migrate\nERROR: column \"email\" of relation \"users\" already exists",
	}}
	if caller.Key != tenants.KeyNone {
		ranking.Ask = s.Engine.Asker(caller.Caller)
	}
	ctx, cancel := context.WithTimeout(ctx, reranking.Timeout)
	defer cancel()
	began := time.Now()
	order, err := reranking.Reranker.Rerank(ctx, ranking)
	result := api.TestReranker200JSONResponse{Ok: err == nil, Order: order, DurationMs: int(time.Since(began).Milliseconds())}
	if errors.Is(err, context.DeadlineExceeded) {
		result.Error = fmt.Sprintf("no reply within the timeout of %d ms", reranking.Timeout.Milliseconds())
	} else if err != nil {
		result.Error = err.Error()
	}
	return result, nil
}

func rerankerJSON(r tenants.Reranker) api.Reranker {
	return api.Reranker{
		Provider: api.RerankerProvider(r.Provider), Model: r.Model, Endpoint: r.Endpoint, HasKey: r.HasKey,
		TimeoutMs: r.TimeoutMS, Candidates: r.Candidates, UpdatedBy: r.UpdatedBy, UpdatedAt: &r.UpdatedAt,
	}
}
