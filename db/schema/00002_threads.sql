-- +goose Up

-- What every request reads and writes. The row is narrow and no column that changes is indexed,
-- so each update stays on its page. Keep it so: what lists need belongs in outlines.
CREATE TABLE threads (
    tenant_id        uuid NOT NULL,
    user_id          uuid NOT NULL,
    -- The version of the last entry; 0 for the empty log.
    version          bigint NOT NULL,
    seen_at          timestamptz NOT NULL,
    -- seen_at before the last touch, since RETURNING gives only new values before Postgres 18.
    previous_seen_at timestamptz NOT NULL,
    -- A logical clock that touches and erasures advance. Replicas write outlines late, and one
    -- made at a tick before outline_tick is out of date.
    tick             bigint NOT NULL DEFAULT 0,
    outline_tick     bigint NOT NULL DEFAULT 0,
    -- Copied from the last row of turns; 0 without one.
    last_turn        bigint NOT NULL DEFAULT 0,
    last_anchor      bigint NOT NULL DEFAULT 0,
    created_at       timestamptz NOT NULL,
    id               text COLLATE "C" PRIMARY KEY,
    -- Keyed by model, percent-encoded.
    calibration      jsonb NOT NULL,
    UNIQUE (tenant_id, user_id, id),
    FOREIGN KEY (tenant_id, user_id) REFERENCES users (tenant_id, id) ON DELETE CASCADE
) WITH (fillfactor = 70);

-- The edit logs. Writers hold the thread's row, so id orders each log.
CREATE TABLE entries (
    id        bigint GENERATED ALWAYS AS IDENTITY,
    tenant_id uuid NOT NULL,
    user_id   uuid NOT NULL,
    version   bigint NOT NULL,
    -- Blinded; null for an entry that forks need not find.
    root      bigint,
    -- Masked, like every anchor in this schema.
    anchor    bigint NOT NULL,
    thread_id text COLLATE "C" NOT NULL,
    -- Sealed: the root, the anchor and the compressed data.
    data      bytea NOT NULL,
    PRIMARY KEY (thread_id, id),
    FOREIGN KEY (tenant_id, user_id, thread_id) REFERENCES threads (tenant_id, user_id, id) ON DELETE CASCADE
);
ALTER TABLE entries ALTER data SET STORAGE EXTERNAL;
CREATE INDEX entries_by_root ON entries (root, id) WHERE root IS NOT NULL;

-- One row for each thread that is not erased.
CREATE TABLE outlines (
    tenant_id  uuid NOT NULL,
    user_id    uuid NOT NULL,
    updated_at timestamptz NOT NULL,
    thread_id  text COLLATE "C" PRIMARY KEY,
    source     text NOT NULL DEFAULT '',
    summary    jsonb NOT NULL DEFAULT '{}',
    FOREIGN KEY (tenant_id, user_id, thread_id) REFERENCES threads (tenant_id, user_id, id) ON DELETE CASCADE
);
CREATE INDEX outlines_by_tenant ON outlines (tenant_id, updated_at, thread_id);
CREATE INDEX outlines_by_user ON outlines (user_id, updated_at, thread_id);

CREATE TABLE turns (
    tenant_id     uuid NOT NULL,
    user_id       uuid NOT NULL,
    number        bigint NOT NULL,
    anchor        bigint NOT NULL,
    first_seen_at timestamptz NOT NULL,
    steps         bigint NOT NULL,
    tokens        bigint NOT NULL,
    thread_id     text COLLATE "C" NOT NULL,
    tools         jsonb NOT NULL,
    PRIMARY KEY (thread_id, number),
    FOREIGN KEY (tenant_id, user_id, thread_id) REFERENCES threads (tenant_id, user_id, id) ON DELETE CASCADE
) WITH (fillfactor = 90);

-- The head of a thread: six big-endian 64-bit numbers, then the calibration as JSON. One column
-- costs a statement less to parse, plan and describe than seven. The time is in microseconds since 2000.
CREATE FUNCTION thread_head(t threads, seen_at timestamptz) RETURNS bytea LANGUAGE sql STABLE AS $$
    SELECT int8send(t.version) || timestamptz_send(seen_at) || int8send(t.tick) || int8send(t.outline_tick)
        || int8send(t.last_turn) || int8send(t.last_anchor) || textsend(t.calibration::text)
$$;

-- Swaps in the time of a request and returns the head as it was, or null. It is a function because
-- the server keeps a function's plan, even for a client that a pooler forbids to prepare statements.
-- +goose StatementBegin
CREATE FUNCTION touch_thread(tenant uuid, member uuid, thread text, seen timestamptz)
RETURNS bytea LANGUAGE plpgsql AS $$
DECLARE
    head bytea;
BEGIN
    UPDATE threads SET previous_seen_at = seen_at, seen_at = seen, tick = tick + 1
    WHERE tenant_id = tenant AND user_id = member AND id = thread
        AND set_config('synchronous_commit', 'off', true) IS NOT NULL
    RETURNING thread_head(threads, previous_seen_at) INTO head;
    RETURN head;
END
$$;
-- +goose StatementEnd
