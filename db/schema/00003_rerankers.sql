-- +goose Up

-- A tenant without a row has no reranker.
CREATE TABLE rerankers (
    tenant_id  uuid PRIMARY KEY REFERENCES tenants ON DELETE CASCADE,
    -- Provider, model, endpoint, timeout and candidates, with the defaults filled in.
    config     jsonb NOT NULL,
    -- Opens only with this tenant, provider and endpoint.
    sealed_key bytea,
    -- The name of the admin who chose it, which outlives that user.
    updated_by text NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now()
);

CREATE CONSTRAINT TRIGGER mark_access_change AFTER INSERT OR UPDATE OR DELETE ON rerankers
    INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION mark_access_change();
