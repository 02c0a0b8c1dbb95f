# The server adds, so no order loses an update.
setup: CREATE TABLE stock (n int); INSERT INTO stock VALUES (10);
actors:
  a: &restock psql -c "UPDATE stock SET n = n + 1"
  b: *restock
check:
  - query: SELECT n FROM stock
    equals: 12
