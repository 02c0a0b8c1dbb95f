# Two requests of one user that have nothing to do with each other.
base: app.yaml
actors:
  a:
    request: POST /api/v1/users/alice/tokens
    headers: { Authorization: Basic YWxpY2U6ZXhhbXBsZS1wYXNzd29yZA== }
    body: '{"name": "ci", "scopes": ["read:user"]}'
  b:
    request: POST /api/v1/user/emails
    headers: { Authorization: Basic YWxpY2U6ZXhhbXBsZS1wYXNzd29yZA== }
    body: '{"emails": ["alice@example.net"]}'
