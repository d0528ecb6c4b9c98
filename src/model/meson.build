core_sources += files(
    'batch.c',
    'calendar.c',
    'digits.c',
    'finding.c',
    'option.c',
    'parse.c',
    'schema.c',
    'source.c',
    'value.c',
    'wide.c',
)
