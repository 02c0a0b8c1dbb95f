# Gitea looks for a token of the name and then inserts one, so two requests can both succeed.
setup:
  - command: ./run migrate
  - command: ./run admin user create --username alice --password example-password --email alice@example.org --must-change-password=false
app:
  command: ./run web
  ready: /api/healthz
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
