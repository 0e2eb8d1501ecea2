-- +goose Up

-- An unused invite ends when its maker loses the right to make it: an admin's, or for an operator's
-- invite an operator's. So while one is unused, created_by names a user who still exists.
CREATE INDEX invites_by_maker ON invites (tenant_id, created_by) WHERE used_at IS NULL;

-- +goose StatementBegin
CREATE FUNCTION withdraw_invites() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    DELETE FROM invites i
    WHERE i.tenant_id = OLD.tenant_id AND i.created_by = OLD.name AND i.used_at IS NULL AND (
        TG_OP = 'DELETE' OR NEW.disabled OR NEW.role <> 'admin'
        OR NOT NEW.operator AND EXISTS (SELECT FROM users u WHERE u.id = i.user_id AND u.operator));
    RETURN NULL;
END
$$;
-- +goose StatementEnd
CREATE TRIGGER withdraw_invites AFTER UPDATE OF role, disabled, operator OR DELETE ON users
    FOR EACH ROW WHEN (OLD.role = 'admin') EXECUTE FUNCTION withdraw_invites();

DELETE FROM invites i WHERE i.used_at IS NULL AND NOT EXISTS (
    SELECT FROM users u
    WHERE u.tenant_id = i.tenant_id AND u.name = i.created_by AND u.created_at <= i.created_at AND u.role = 'admin' AND NOT u.disabled);
