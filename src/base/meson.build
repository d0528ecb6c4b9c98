core_sources += files(
    'buffer.c',
    'error.c',
    'file.c',
    'float_text.cpp',
    'json_string.c',
    'lexer.c',
    'socket.c',
    'spool.c',
    'sql_format.c',
    'stop.c',
    'text.c',
)
