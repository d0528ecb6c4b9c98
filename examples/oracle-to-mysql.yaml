# Oracle to MySQL, as two oracle_to_mysql mirrors. A query lists its columns, with no CHR(9).
source: ${SOURCE}
target: ${TARGET}
tables:
  - name: terms          # :atomic_rename, which keeps terms_old
    query: SELECT strm, descr FROM sales.ps_term_tbl
    create: CREATE TABLE {table} (code INT PRIMARY KEY, title VARCHAR(30))
  - name: all_terms      # :accumulative
    query: SELECT strm, descr FROM sales.ps_term_tbl
    key: [strm]
    strategy: upsert
    keep: 1
