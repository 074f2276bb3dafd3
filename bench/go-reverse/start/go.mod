module text

go 1.19
