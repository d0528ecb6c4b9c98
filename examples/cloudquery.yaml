# ClickHouse to PostgreSQL, as CloudQuery's ClickHouse source: every table, and one incrementally.
source: ${SOURCE}
target: ${TARGET}
tables:
  - name: test_table
    cursor: created_at   # incremental_column
  - "*"
