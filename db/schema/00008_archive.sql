-- +goose Up

-- The thread's tick at its last erasure. What a replica queued for the archive by then is void.
ALTER TABLE threads ADD erased_tick bigint NOT NULL DEFAULT -1;
UPDATE threads t SET erased_tick = outline_tick WHERE NOT EXISTS (SELECT FROM outlines o WHERE o.thread_id = t.id);

-- When each erased thread was erased, so that what is left of it can be purged.
CREATE TABLE tombstones (
    thread_id text COLLATE "C" PRIMARY KEY REFERENCES threads ON DELETE CASCADE,
    erased_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX tombstones_by_age ON tombstones (erased_at);
INSERT INTO tombstones (thread_id) SELECT id FROM threads WHERE erased_tick >= 0;

-- A row for each step of each conversation. A foreign key would cost a query for every row, so
-- save_archive checks each thread once, and the trigger below cascades.
CREATE TABLE archive_units (
    tenant_id uuid NOT NULL,
    stored_at timestamptz NOT NULL DEFAULT now(),
    -- Masked.
    key       bigint NOT NULL,
    position  integer NOT NULL,
    thread_id text COLLATE "C" NOT NULL,
    -- Sealed: the parent's key, the turn and the compressed messages.
    data      bytea NOT NULL,
    PRIMARY KEY (thread_id, position, key)
) WITH (toast_tuple_target = 8160);
ALTER TABLE archive_units ALTER data SET STORAGE EXTERNAL;
CREATE INDEX archive_units_by_age ON archive_units (tenant_id, stored_at);

-- +goose StatementBegin
CREATE FUNCTION delete_archive_units() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM archive_units WHERE thread_id = OLD.id;
    RETURN NULL;
END
$$;
-- +goose StatementEnd
CREATE TRIGGER delete_archive_units AFTER DELETE ON threads FOR EACH ROW EXECUTE FUNCTION delete_archive_units();

-- Where each epoch of a thread stands. Requests change no indexed column.
CREATE TABLE archive_branches (
    created_at timestamptz NOT NULL,
    -- The thread's tick as the writer knew it; the highest wins.
    tick       bigint NOT NULL,
    -- Masked like the keys that they name.
    tip        bigint NOT NULL,
    envelope   bigint NOT NULL,
    epoch      integer NOT NULL,
    steps      integer NOT NULL,
    answered   boolean NOT NULL,
    thread_id  text COLLATE "C" NOT NULL REFERENCES threads ON DELETE CASCADE,
    -- Empty for a main thread.
    parent     text COLLATE "C" NOT NULL,
    PRIMARY KEY (thread_id, epoch)
) WITH (fillfactor = 70);
CREATE INDEX archive_branches_by_parent ON archive_branches (parent) WHERE parent <> '';

-- Writes units and branches, which name their thread by its place in the first four arrays, and
-- returns the places that were written. The others are missing, erased or being erased.
-- The lock lets requests touch the threads meanwhile. Callers sort rows, so replicas cannot deadlock.
-- +goose StatementBegin
CREATE FUNCTION save_archive(
    tenant_ids uuid[], user_ids uuid[], thread_ids text[], ticks bigint[],
    unit_places integer[], unit_positions integer[], unit_keys bigint[], unit_data bytea[],
    branch_places integer[], branch_times timestamptz[], branch_ticks bigint[], branch_tips bigint[], branch_envelopes bigint[],
    branch_epochs integer[], branch_steps integer[], branch_answered boolean[], branch_parents text[]
) RETURNS integer[] LANGUAGE plpgsql AS $$
DECLARE
    held text[];
    live integer[];
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    held := ARRAY(SELECT id FROM threads WHERE id = ANY (thread_ids) FOR KEY SHARE SKIP LOCKED);
    -- A statement of its own, to see an erasure that committed just before the lock.
    live := ARRAY(
        SELECT place FROM generate_subscripts(thread_ids, 1) place
        JOIN threads t ON t.id = thread_ids[place] COLLATE "C"
        WHERE t.id = ANY (held) AND t.tenant_id = tenant_ids[place] AND t.user_id = user_ids[place] AND t.erased_tick < ticks[place]
    );
    INSERT INTO archive_units (tenant_id, thread_id, position, key, data)
    SELECT tenant_ids[u.place], thread_ids[u.place], u.pos, u.key, u.data
    FROM (SELECT unnest(unit_places), unnest(unit_positions), unnest(unit_keys), unnest(unit_data)) u (place, pos, key, data)
    WHERE u.place = ANY (live)
    ON CONFLICT DO NOTHING;
    INSERT INTO archive_branches AS b (thread_id, created_at, tick, tip, envelope, epoch, steps, answered, parent)
    SELECT thread_ids[branch_places[i]], branch_times[i], branch_ticks[i], branch_tips[i], branch_envelopes[i],
        branch_epochs[i], branch_steps[i], branch_answered[i], branch_parents[i]
    FROM generate_subscripts(branch_places, 1) i
    WHERE branch_places[i] = ANY (live)
    ON CONFLICT (thread_id, epoch) DO UPDATE
    SET tick = excluded.tick, tip = excluded.tip, envelope = excluded.envelope, steps = excluded.steps,
        answered = excluded.answered, parent = excluded.parent
    WHERE b.tick <= excluded.tick;
    RETURN live;
END
$$;
-- +goose StatementEnd

-- The thread in which the model called a fold tool, by the id of the call.
CREATE TABLE archive_calls (
    user_id   uuid NOT NULL,
    bound_at  timestamptz NOT NULL DEFAULT now(),
    call      text COLLATE "C" NOT NULL,
    thread_id text COLLATE "C" NOT NULL REFERENCES threads ON DELETE CASCADE,
    PRIMARY KEY (user_id, call)
);
CREATE INDEX archive_calls_by_thread ON archive_calls (thread_id);

-- Who may read a thread besides its owner. Deleting a thread deletes its outline, and so its shares.
CREATE TABLE shares (
    tenant_id  uuid NOT NULL,
    -- Null for the whole tenant.
    reader_id  uuid,
    created_at timestamptz NOT NULL DEFAULT now(),
    thread_id  text COLLATE "C" NOT NULL REFERENCES outlines ON DELETE CASCADE,
    UNIQUE (thread_id, reader_id),
    FOREIGN KEY (tenant_id, reader_id) REFERENCES users (tenant_id, id) ON DELETE CASCADE
);
CREATE UNIQUE INDEX shares_with_tenant ON shares (thread_id) WHERE reader_id IS NULL;
CREATE INDEX shares_by_reader ON shares (tenant_id, reader_id);

-- What a tenant chose; null, like a missing row, follows the default.
CREATE TABLE retention (
    tenant_id    uuid PRIMARY KEY REFERENCES tenants ON DELETE CASCADE,
    idle_days    integer CHECK (idle_days > 0),
    archive_days integer CHECK (archive_days > 0)
);
