-- +goose Up

-- The PostgreSQL migration of the same number explains this index.
CREATE INDEX accounts_by_provider_id ON accounts (provider_id);
