package text

// Reverse gives the characters of s in reverse order. s may hold any Unicode.
func Reverse(s string) string {
	panic("not implemented")
}
