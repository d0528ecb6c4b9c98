core_sources += files(
    'expand.c',
    'job.c',
    'job_file.c',
    'pattern.c',
    'url.c',
)
