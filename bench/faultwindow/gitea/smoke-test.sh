#!/bin/sh
# Some ordinary calls to Gitea's API.
set -eu
ask() {
  curl -fsS --noproxy '*' -o /dev/null -u alice:example-password -X "$1" "$APP_URL/api/v1$2" ${3:+-H 'Content-Type: application/json' -d "$3"}
}

ask GET /user
ask POST /users/alice/tokens '{"name": "ci", "scopes": ["read:user"]}'
ask POST /user/emails '{"emails": ["alice@example.net"]}'
ask POST /orgs '{"username": "acme"}'
ask POST /orgs/acme/labels '{"name": "bug", "color": "#ee0701"}'
ask POST /orgs/acme/teams '{"name": "ops", "permission": "read", "units": ["repo.code"]}'
ask DELETE /users/alice/tokens/ci
