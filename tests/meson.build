subdir('unit')
subdir('devices')
