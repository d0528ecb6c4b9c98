core_sources += files(
    'address.c',
    'assembler.c',
    'connector.c',
    'ddl.c',
    'decoder.c',
    'errors.c',
    'logs.c',
    'position.c',
    'redo.c',
    'routes.c',
    'stored.c',
    'syntax.c',
    'table.c',
    'transaction.c',
    'types.c',
    'values.c',
)

# Only ODPI-C's header is needed to build. The library is loaded when a job needs it.
if get_option('oracle').require(meson.get_compiler('c').has_header('dpi.h')).allowed()
    core_sources += files(
        'catalog.c',
        'checks.c',
        'connection.c',
        'contents.c',
        'driver.c',
        'inventory.c',
        'log.c',
        'minable.c',
        'miner.c',
        'query.c',
        'ranges.c',
        'reader.c',
        'result.c',
        'source.c',
        'start.c',
    )
else
    core_sources += files('unbuilt.c')
endif
