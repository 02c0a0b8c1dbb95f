# Violated: each worker takes a job, and both read the stock before either writes.
setup: [../stock.sql, node jobs.js add]
workers:
  a: &worker node jobs.js work
  b: *worker
check:
  - query: SELECT n FROM stock
    equals: 12
