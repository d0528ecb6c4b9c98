core_sources += files(
    'assess.c',
    'connection.c',
    'connector.c',
    'convert.c',
    'layout.c',
    'numbers.c',
    'rows.c',
    'state.c',
    'tables.c',
    'texts.c',
    'trimmings.c',
    'writer.c',
)
