-- +goose Up

-- A sign-in, and each request with a provider's token, finds its account by identity. It is
-- not unique, since an earlier version made a second account when an address changed.
CREATE INDEX accounts_by_provider_id ON accounts (provider_id);
