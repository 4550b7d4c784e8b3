module example.com/linger

go 1.26.0
