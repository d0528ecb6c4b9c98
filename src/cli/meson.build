cli_sources += files(
    'arguments.c',
    'help.c',
    'job_arguments.c',
    'main.c',
    'output_json.c',
    'output_text.c',
    'progress.c',
    'signals.c',
    'terminal.c',
)
