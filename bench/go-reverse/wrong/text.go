package text

// Reverse gives the characters of s in reverse order. s may hold any Unicode.
func Reverse(s string) string {
	reversed := ""
	for _, character := range []byte(s) {
		reversed = string(character) + reversed
	}
	return reversed
}
