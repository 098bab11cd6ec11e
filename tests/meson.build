subdir('unit')
subdir('devices')
subdir('fuzz')
