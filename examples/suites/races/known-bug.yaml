# The client adds. This passes while the bug is there, and fails once it is fixed.
setup: CREATE TABLE stock (n int); INSERT INTO stock VALUES (10);
actors:
  a: &restock n=$(psql -Atc "SELECT n FROM stock") && psql -c "UPDATE stock SET n = $((n + 1))"
  b: *restock
check:
  - query: SELECT n FROM stock
    equals: 12
expect: violated
