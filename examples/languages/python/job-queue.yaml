# Violated: each worker takes a job, and both read the stock before either writes.
setup: [../stock.sql]
amqp: true
actors:
  shop: ${PYTHON:-python3} tasks.py
workers:
  a: &worker ${PYTHON:-python3} -B -m celery -A tasks worker --concurrency 1 --hostname $FAULTWINDOW_ACTOR@shop
  b: *worker
check:
  - query: SELECT n FROM stock
    equals: 12
