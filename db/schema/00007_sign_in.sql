-- +goose Up

-- A tenant's OpenID Connect provider. Issuer and audience together name one tenant.
CREATE TABLE issuers (
    tenant_id     uuid PRIMARY KEY REFERENCES tenants ON DELETE CASCADE,
    issuer        text NOT NULL,
    audience      text NOT NULL,
    policy        jsonb NOT NULL,
    sealed_secret bytea,
    updated_by    text NOT NULL,
    updated_at    timestamptz NOT NULL DEFAULT now(),
    UNIQUE (issuer, audience)
);

ALTER TABLE users
    -- The account at a provider, for a user whom single sign-on made.
    ADD sso_issuer text,
    ADD sso_subject text,
    -- When the provider issued the claims that last changed the role.
    ADD sso_role_at timestamptz,
    ADD CHECK (sso_subject IS NULL OR NOT operator),
    ADD UNIQUE (tenant_id, sso_issuer, sso_subject);

CREATE TABLE sign_ins (
    -- Ordered by time.
    id           uuid PRIMARY KEY,
    tenant_id    uuid NOT NULL,
    user_id      uuid NOT NULL,
    method       text NOT NULL CHECK (method IN ('sso', 'invite')),
    client       text NOT NULL,
    -- The provider's refresh token and last claims. Null if there is nothing to ask the provider with.
    sealed_grant bytea,
    created_at   timestamptz NOT NULL DEFAULT now(),
    renewed_at   timestamptz NOT NULL DEFAULT now(),
    checked_at   timestamptz NOT NULL DEFAULT now(),
    -- Until then one replica is asking the provider, whose refresh token may work only once.
    busy_until   timestamptz NOT NULL DEFAULT now(),
    expires_at   timestamptz NOT NULL,
    ended_at     timestamptz,
    end_reason   text NOT NULL DEFAULT '',
    FOREIGN KEY (tenant_id, user_id) REFERENCES users (tenant_id, id) ON DELETE CASCADE
);
CREATE INDEX sign_ins_by_tenant ON sign_ins (tenant_id, id);
CREATE INDEX sign_ins_by_user ON sign_ins (tenant_id, user_id);

ALTER TABLE tokens
    -- The sign-in with which the token ends. It may be another user's: the one who minted it.
    ADD sign_in_id uuid REFERENCES sign_ins ON DELETE CASCADE,
    -- Nobody minted it: it is a sign-in's access token or, with no sign-in, a provider's own JWT.
    ADD access boolean NOT NULL DEFAULT false;
CREATE INDEX tokens_by_sign_in ON tokens (sign_in_id) WHERE sign_in_id IS NOT NULL;

-- Spent tokens stay, so that a replay is recognised.
CREATE TABLE refresh_tokens (
    hash            bytea PRIMARY KEY,
    sign_in_id      uuid NOT NULL REFERENCES sign_ins ON DELETE CASCADE,
    -- The access token of the same reply.
    access_token_id uuid NOT NULL UNIQUE,
    -- The hash of the token that was traded for this one.
    previous        bytea,
    -- Whether that access token has been used, which shows that the reply arrived.
    received        boolean NOT NULL DEFAULT false,
    spent           boolean NOT NULL DEFAULT false,
    created_at      timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX refresh_tokens_by_sign_in ON refresh_tokens (sign_in_id, spent);

CREATE TABLE invites (
    -- Ordered by time.
    id         uuid PRIMARY KEY,
    tenant_id  uuid NOT NULL,
    user_id    uuid NOT NULL,
    hash       bytea NOT NULL UNIQUE,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL,
    used_at    timestamptz,
    FOREIGN KEY (tenant_id, user_id) REFERENCES users (tenant_id, id) ON DELETE CASCADE
);

-- A device that waits for approval in a browser (RFC 8628).
CREATE TABLE device_requests (
    device_hash  bytea PRIMARY KEY,
    user_code    text NOT NULL UNIQUE,
    tenant_id    uuid NOT NULL REFERENCES issuers ON DELETE CASCADE,
    client       text NOT NULL,
    address      text NOT NULL,
    expires_at   timestamptz NOT NULL,
    polled_at    timestamptz,
    -- Set while a browser is at the provider.
    state_hash   bytea UNIQUE,
    browser_hash bytea,
    -- The PKCE verifier and nonce while a browser is at the provider; its grant once user_id is set.
    sealed       bytea,
    user_id      uuid REFERENCES users ON DELETE CASCADE,
    denial       text NOT NULL DEFAULT ''
);

-- What each client address has tried in its current window.
CREATE TABLE sign_in_attempts (
    kind     text NOT NULL,
    address  text NOT NULL,
    attempts integer NOT NULL,
    until    timestamptz NOT NULL,
    PRIMARY KEY (kind, address)
);
