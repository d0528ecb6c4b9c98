# MySQL to ClickHouse, as a JetShift job: up to 500 rows past the last id, written 250 at a time.
source: ${SOURCE}
target: ${TARGET}
tables:
  - name: users
    start_after: 0    # extract.offset; later runs go on from where the last one ended
    limit: 500        # extract.limit
    batch_rows: 250   # load.chunk_size
    pause: 1s         # load.sleep_interval
