-- +goose Up

-- The name of every user there has been, for usage that outlives its user.
CREATE TABLE usage_users (
    user_id   uuid PRIMARY KEY,
    tenant_id uuid NOT NULL REFERENCES tenants ON DELETE CASCADE,
    name      text COLLATE "C" NOT NULL
);
CREATE INDEX usage_users_by_name ON usage_users (tenant_id, name);
INSERT INTO usage_users SELECT id, tenant_id, name FROM users;

-- One row for each upstream call. No usage table has a foreign key, so no deletion can fail a batch.
CREATE TABLE usage_calls (
    tenant_id        uuid NOT NULL,
    user_id          uuid NOT NULL,
    started_at       timestamptz NOT NULL,
    -- Chosen by the writer, so that a batch which is sent again collides with itself.
    id               bigint NOT NULL,
    duration_ms      bigint NOT NULL,
    input            bigint NOT NULL,
    cache_read       bigint NOT NULL,
    cache_write_5m   bigint NOT NULL,
    cache_write_1h   bigint NOT NULL,
    output           bigint NOT NULL,
    dollars          float8 NOT NULL,
    saved            float8 NOT NULL,
    would_save       float8 NOT NULL,
    status           integer NOT NULL,
    shared_key       boolean NOT NULL,
    input_estimated  boolean NOT NULL,
    output_estimated boolean NOT NULL,
    price_known      boolean NOT NULL,
    purpose          text NOT NULL,
    thread_id        text COLLATE "C" NOT NULL,
    key_id           text COLLATE "C" NOT NULL,
    model            text COLLATE "C" NOT NULL,
    mode             text COLLATE "C" NOT NULL,
    request_id       text COLLATE "C" NOT NULL,
    price            json NOT NULL,
    note             json NOT NULL,
    PRIMARY KEY (tenant_id, started_at, id)
);
CREATE INDEX usage_calls_by_user ON usage_calls (user_id, started_at);
CREATE INDEX usage_calls_by_model ON usage_calls (tenant_id, model, started_at);
CREATE INDEX usage_calls_by_thread ON usage_calls (thread_id) WHERE thread_id <> '';
CREATE INDEX usage_calls_by_request ON usage_calls (request_id) WHERE request_id <> '';

-- usage_calls summed by UTC day.
CREATE TABLE usage_days (
    tenant_id       uuid NOT NULL,
    user_id         uuid NOT NULL,
    calls           bigint NOT NULL,
    failed_calls    bigint NOT NULL,
    estimated_calls bigint NOT NULL,
    unpriced_calls  bigint NOT NULL,
    input           bigint NOT NULL,
    cache_read      bigint NOT NULL,
    cache_write_5m  bigint NOT NULL,
    cache_write_1h  bigint NOT NULL,
    output          bigint NOT NULL,
    dollars         float8 NOT NULL,
    saved           float8 NOT NULL,
    would_save      float8 NOT NULL,
    day             date NOT NULL,
    key_id          text COLLATE "C" NOT NULL,
    model           text COLLATE "C" NOT NULL,
    mode            text COLLATE "C" NOT NULL,
    PRIMARY KEY (tenant_id, day, user_id, key_id, model, mode)
) WITH (fillfactor = 90);
CREATE INDEX usage_days_by_user ON usage_days (user_id, day);

-- The same for each thread.
CREATE TABLE usage_thread_days (
    LIKE usage_days,
    thread_id text COLLATE "C" NOT NULL,
    PRIMARY KEY (thread_id, day, tenant_id, user_id, key_id, model, mode)
) WITH (fillfactor = 90);
CREATE INDEX usage_thread_days_by_tenant ON usage_thread_days (tenant_id, day);
CREATE INDEX usage_thread_days_by_user ON usage_thread_days (user_id, day);

-- What spend caps go by. A subject is a user or a tenant, and a period is 2027-01-02 or 2027-01.
CREATE TABLE spend (
    subject uuid NOT NULL,
    dollars float8 NOT NULL,
    period  text COLLATE "C" NOT NULL,
    PRIMARY KEY (subject, period)
) WITH (fillfactor = 70);

-- Every batch locks rows in the same order, so that replicas cannot deadlock.
-- +goose StatementBegin
CREATE FUNCTION roll_up_usage() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    target record;
BEGIN
    FOR target IN VALUES ('usage_days', '', 'true'), ('usage_thread_days', ', thread_id', 'thread_id <> ''''') LOOP
        EXECUTE format($sum$
            INSERT INTO %1$I AS u (day, tenant_id, user_id, key_id, model, mode %2$s, calls, failed_calls, estimated_calls,
                unpriced_calls, input, cache_read, cache_write_5m, cache_write_1h, output, dollars, saved, would_save)
            SELECT (started_at AT TIME ZONE 'UTC')::date, tenant_id, user_id, key_id, model, mode %2$s, count(*),
                count(*) FILTER (WHERE status NOT BETWEEN 200 AND 399),
                count(*) FILTER (WHERE input_estimated OR output_estimated),
                count(*) FILTER (WHERE NOT price_known AND dollars > 0),
                sum(input), sum(cache_read), sum(cache_write_5m), sum(cache_write_1h), sum(output),
                sum(dollars), sum(saved), sum(would_save)
            FROM batch WHERE %3$s GROUP BY 1, 2, 3, 4, 5, 6 %2$s ORDER BY 1, 2, 3, 4, 5, 6 %2$s
            ON CONFLICT ON CONSTRAINT %1$s_pkey DO UPDATE SET
                calls = u.calls + excluded.calls, failed_calls = u.failed_calls + excluded.failed_calls,
                estimated_calls = u.estimated_calls + excluded.estimated_calls,
                unpriced_calls = u.unpriced_calls + excluded.unpriced_calls,
                input = u.input + excluded.input, cache_read = u.cache_read + excluded.cache_read,
                cache_write_5m = u.cache_write_5m + excluded.cache_write_5m,
                cache_write_1h = u.cache_write_1h + excluded.cache_write_1h, output = u.output + excluded.output,
                dollars = u.dollars + excluded.dollars, saved = u.saved + excluded.saved,
                would_save = u.would_save + excluded.would_save
        $sum$, target.column1, target.column2, target.column3);
    END LOOP;

    INSERT INTO spend (subject, period, dollars)
    SELECT subject, period, sum(dollars)
    FROM (SELECT tenant_id, user_id, (started_at AT TIME ZONE 'UTC')::date AS day, sum(dollars) AS dollars
          FROM batch WHERE dollars > 0 GROUP BY 1, 2, 3) days,
        unnest(ARRAY[tenant_id, user_id]) subject,
        unnest(ARRAY[to_char(day, 'YYYY-MM-DD'), to_char(day, 'YYYY-MM')]) period
    GROUP BY 1, 2 ORDER BY 1, 2
    ON CONFLICT (subject, period) DO UPDATE SET dollars = spend.dollars + excluded.dollars;
    RETURN NULL;
END
$$;
-- +goose StatementEnd
CREATE TRIGGER roll_up_usage AFTER INSERT ON usage_calls
    REFERENCING NEW TABLE AS batch FOR EACH STATEMENT EXECUTE FUNCTION roll_up_usage();

-- Null means no limit.
CREATE TABLE limits (
    -- The user, or else the tenant.
    subject             uuid NOT NULL,
    -- 'default' is what each new user of the tenant starts with.
    scope               text NOT NULL CHECK (scope IN ('tenant', 'default', 'user')),
    tenant_id           uuid NOT NULL REFERENCES tenants ON DELETE CASCADE,
    user_id             uuid,
    daily_dollars       float8,
    monthly_dollars     float8,
    requests_per_minute bigint,
    models              text[],
    PRIMARY KEY (subject, scope),
    CHECK (subject = coalesce(user_id, tenant_id) AND (scope = 'user') = (user_id IS NOT NULL)),
    FOREIGN KEY (tenant_id, user_id) REFERENCES users (tenant_id, id) ON DELETE CASCADE
);
CREATE INDEX limits_by_user ON limits (tenant_id, user_id);
CREATE CONSTRAINT TRIGGER mark_access_change AFTER INSERT OR UPDATE OR DELETE ON limits
    INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION mark_access_change();

-- +goose StatementBegin
CREATE FUNCTION enrol_user() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    INSERT INTO usage_users VALUES (NEW.id, NEW.tenant_id, NEW.name) ON CONFLICT DO NOTHING;
    INSERT INTO limits
    SELECT NEW.id, 'user', tenant_id, NEW.id, daily_dollars, monthly_dollars, requests_per_minute, models
    FROM limits WHERE subject = NEW.tenant_id AND scope = 'default';
    RETURN NULL;
END
$$;
-- +goose StatementEnd
CREATE TRIGGER enrol_user AFTER INSERT ON users FOR EACH ROW EXECUTE FUNCTION enrol_user();

-- +goose StatementBegin
CREATE FUNCTION forget_tenant_usage() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    DELETE FROM usage_calls WHERE tenant_id = OLD.id;
    DELETE FROM usage_days WHERE tenant_id = OLD.id;
    DELETE FROM usage_thread_days WHERE tenant_id = OLD.id;
    DELETE FROM spend WHERE subject IN (SELECT user_id FROM usage_users WHERE tenant_id = OLD.id UNION SELECT OLD.id);
    RETURN OLD;
END
$$;
-- +goose StatementEnd
CREATE TRIGGER forget_tenant_usage BEFORE DELETE ON tenants FOR EACH ROW EXECUTE FUNCTION forget_tenant_usage();

-- How many of a minute's requests the replicas have taken. A changed limit starts a new count.
CREATE UNLOGGED TABLE rate_leases (
    subject uuid NOT NULL,
    -- Since 1970.
    minute  bigint NOT NULL,
    cap     bigint NOT NULL,
    leased  bigint NOT NULL,
    -- What the last change added, since RETURNING gives only new values before Postgres 18.
    granted bigint NOT NULL,
    PRIMARY KEY (subject, minute, cap)
);
