// Package thaw holds the files of the repository that the programs need when run outside it.
package thaw

import "embed"

// Stack is stack.yml, which describes the built-in functions.
//
//go:embed stack.yml
var Stack []byte

// Functions holds the directory "functions": the source of the built-in functions.
//
//go:embed functions
var Functions embed.FS
