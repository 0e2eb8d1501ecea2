-- +goose Up

-- The items of a call's bill. Null where it is just the tokens at the price of the call's model.
ALTER TABLE usage_calls ADD COLUMN charges json;
