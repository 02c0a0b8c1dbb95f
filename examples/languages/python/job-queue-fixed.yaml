# Never violated: one UPDATE reads and writes under the same row lock.
setup: [../stock.sql]
amqp: true
env: {FIXED: "1"}
actors:
  shop: ${PYTHON:-python3} tasks.py
workers:
  a: &worker ${PYTHON:-python3} -B -m celery -A tasks worker --concurrency 1 --hostname $FAULTWINDOW_ACTOR@shop
  b: *worker
check:
  - query: SELECT n FROM stock
    equals: 12
