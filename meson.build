project(
    'tailrace',
    ['c', 'cpp'],
    version: '0.1.0',
    license: 'MIT',
    meson_version: '>=1.0',
    default_options: ['c_std=gnu11', 'cpp_std=c++17', 'warning_level=2', 'werror=true'],
)

add_project_arguments(
    '-D_GNU_SOURCE',
    '-DTAILRACE_VERSION="@0@"'.format(meson.project_version()),
    '-Wshadow',
    '-Wmissing-prototypes',
    '-Wno-missing-field-initializers',
    language: 'c',
)

libraries = []
foreach name : [
    'glib-2.0',
    'jansson',
    'libcurl',
    'libdeflate',
    'liblz4',
    'libmariadb',
    'libpq',
    'libzstd',
    'openssl',
    'threads',
    'yaml-0.1',
]
    libraries += dependency(name, include_type: 'system')
endforeach

core_sources = files('src/connectors/registry.c')
cli_sources = []
foreach folder : ['base', 'model', 'job', 'engine', 'cli']
    subdir('src' / folder)
endforeach
foreach connector : ['clickhouse', 'mysql', 'oracle', 'postgres']
    subdir('src/connectors' / connector)
endforeach

includes = include_directories('src')
core = declare_dependency(
    link_with: static_library('core', core_sources, include_directories: includes, dependencies: libraries),
    include_directories: includes,
    dependencies: libraries,
)

# Only number printing comes from the C++ library, and loading all of it costs time and memory.
executable('tailrace', cli_sources, dependencies: core, link_args: '-static-libstdc++', install: true)

subdir('tests/oci')
subdir('bench/redo')
if get_option('unit_tests')
    subdir('tests/unit')
endif
