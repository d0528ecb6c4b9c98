# The tests load the release build's copy, since Python cannot load a sanitized one.
shared_module(
    'clntsh',
    'address.c',
    'attributes.c',
    'connection.c',
    'fetch.c',
    'handles.c',
    'lobs.c',
    'statement.c',
    'values.c',
    # The signatures are Oracle's, and their callers bring their own declarations.
    c_args: ['-Wno-missing-prototypes', '-Wno-unused-parameter'],
    dependencies: [dependency('glib-2.0', include_type: 'system'), dependency('threads')],
    build_by_default: false,
)
