package version

import "strings"

// Compare orders two semantic versions, and gives -1, 0 or 1.
//
// A version is MAJOR.MINOR.PATCH, then perhaps "-" and a pre-release, then perhaps "+" and build data, which is ignored.
// A pre-release comes before its release. Pre-releases compare by their dot-separated parts: numbers by value and
// before words, and words by ASCII; if all parts so far are equal, the shorter comes first. A word may hold hyphens.
// Numbers have no leading zeros, and may be of any length.
func Compare(a, b string) int {
	coreA, earlyA := split(a)
	coreB, earlyB := split(b)
	if order := compareParts(coreA, coreB); order != 0 {
		return order
	}
	if earlyA == "" || earlyB == "" {
		return sign(len(earlyB) - len(earlyA))
	}
	return compareParts(earlyA, earlyB)
}

func split(version string) (string, string) {
	version, _, _ = strings.Cut(version, "+")
	core, early, _ := strings.Cut(version, "-")
	return core, early
}

func compareParts(a, b string) int {
	left, right := strings.Split(a, "."), strings.Split(b, ".")
	for at := 0; at < len(left) && at < len(right); at++ {
		if order := sign(rank(left[at]) - rank(right[at])); order != 0 {
			return order
		}
		if order := strings.Compare(left[at], right[at]); order != 0 {
			return order
		}
	}
	return sign(len(left) - len(right))
}

func rank(part string) int {
	if strings.Trim(part, "0123456789") == "" {
		return len(part)
	}
	return len(part)
}

func sign(n int) int {
	if n < 0 {
		return -1
	} else if n > 0 {
		return 1
	}
	return 0
}
