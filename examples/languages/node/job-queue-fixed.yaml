# Never violated: one UPDATE reads and writes under the same row lock.
setup: [../stock.sql, node jobs.js add]
workers:
  a: &worker node jobs.js work --fixed
  b: *worker
check:
  - query: SELECT n FROM stock
    equals: 12
