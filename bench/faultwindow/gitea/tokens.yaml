# Gitea looks for a token of the name and then inserts one, so two requests can both succeed.
base: app.yaml
actors:
  a: &token
    request: POST /api/v1/users/alice/tokens
    headers: { Authorization: Basic YWxpY2U6ZXhhbXBsZS1wYXNzd29yZA== }
    body: '{"name": "ci", "scopes": ["read:user"]}'
  b: *token
check:
  - query: SELECT count(*) FROM access_token
    equals: 1
expect: violated
