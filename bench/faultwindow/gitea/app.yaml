# faultwindow hunt app.yaml -- ./smoke-test.sh
setup:
  - command: ./run migrate
  - command: ./run admin user create --username alice --password example-password --email alice@example.org --must-change-password=false
app:
  command: ./run web
  ready: /api/healthz
