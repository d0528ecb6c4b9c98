"""Usage: chdb_launcher.py LIBCHDB ARGUMENT... runs clickhouse-local out of chDB's library."""

import ctypes
import sys


def main() -> None:
    library = ctypes.CDLL(sys.argv[1])
    words = [b"clickhouse", *(word.encode() for word in sys.argv[2:])]
    library.chdb_query_cmdline.restype = ctypes.c_void_p
    library.chdb_result_error.argtypes = [ctypes.c_void_p]
    library.chdb_result_error.restype = ctypes.c_char_p
    result = library.chdb_query_cmdline(len(words), (ctypes.c_char_p * len(words))(*words))
    sys.exit((library.chdb_result_error(result) or b"ClickHouse stopped").decode())


if __name__ == "__main__":
    main()
