cmocka = dependency('cmocka', include_type: 'system')
support = static_library(
    'support',
    'redo_stage.c',
    'support.c',
    c_args: [
        '-DDATA_FOLDER="@0@"'.format(meson.current_source_dir() / 'data'),
        '-DSHARED_FOLDER="@0@"'.format(meson.project_source_root() / '../shared/data'),
    ],
    dependencies: [core, cmocka],
)

foreach topic : [
    'base',
    'model',
    'job',
    'clickhouse_wire',
    'clickhouse_values',
    'clickhouse_columns',
    'mysql_statements',
    'mysql_positions',
    'mysql_rows',
    'mysql_events',
    'oracle_redo',
    'oracle_mining',
    'engine',
]
    program = executable(
        'test_' + topic,
        'test_@0@.c'.format(topic),
        link_with: support,
        dependencies: [core, cmocka],
    )
    test(topic, program)
endforeach
