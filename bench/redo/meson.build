stage = '../../tests/unit'
executable(
    'bench_redo',
    ['main.c', stage / 'redo_stage.c'],
    include_directories: stage,
    dependencies: core,
    build_by_default: false,
)
