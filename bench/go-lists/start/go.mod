module lists

go 1.19
