package version

// Compare orders two semantic versions, and gives -1, 0 or 1.
//
// A version is MAJOR.MINOR.PATCH, then perhaps "-" and a pre-release, then perhaps "+" and build data, which is ignored.
// A pre-release comes before its release. Pre-releases compare by their dot-separated parts: numbers by value and
// before words, and words by ASCII; if all parts so far are equal, the shorter comes first. A word may hold hyphens.
// Numbers have no leading zeros, and may be of any length.
func Compare(a, b string) int {
	panic("not implemented")
}
