subdir('unit')
subdir('devices')
subdir('fuzz')
subdir('hosts')
