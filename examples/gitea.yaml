# Signs in to Gitea through its form, reads a page that needs the session, and signs out.
# scripts/gitea-flow runs it against a real Gitea.
services:
  - name: gitea
    url: ${GITEA_URL:-http://127.0.0.1:3000}
    interval: 5m
    steps:
      - name: form
        url: /user/login
        store: { csrf: 'regex(name="_csrf" value="([^"]*)")' }
      - name: sign-in
        url: /user/login
        method: POST
        body: _csrf=[STORE].csrf&user_name=${GITEA_USER:-probe}&password=${GITEA_PASSWORD:-}
        # A wrong password gets the form again, with a 200.
        follow-redirects: false
        conditions: ["[STATUS] == 303"]
      - name: settings
        url: /user/settings
        follow-redirects: false
        conditions: ["[STATUS] == 200", "[BODY] == pat(*/user/settings/account*)"]
        store: { session-csrf: 'regex(name="_csrf" value="([^"]*)")' }
      - name: sign-out
        url: /user/logout
        method: POST
        body: _csrf=[STORE].session-csrf
        always: true
      - name: signed-out
        url: /user/settings
        follow-redirects: false
        conditions: ["[HEADER].location == pat(/user/login*)"]
