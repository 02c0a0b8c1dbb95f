# faultwindow hunt app.yaml -- ./smoke-test.sh
setup: schema.sql
app:
  command: go run .
  ready: /healthz
