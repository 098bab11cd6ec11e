# Defines what page.h declares.
trace_page_source = custom_target(
  'trace-page',
  input: 'assemble.py',
  output: 'page.c',
  depfile: 'page.d',
  command: [find_program('python3'), '@INPUT@', '@OUTPUT@', '@DEPFILE@'],
)
