core_sources += files(
    'batch.c',
    'calendar.c',
    'digits.c',
    'finding.c',
    'option.c',
    'parse.c',
    'schema.c',
    'source.c',
    'target.c',
    'unfit.c',
    'value.c',
    'wide.c',
)
