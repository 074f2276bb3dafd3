package lists

// Sum adds up the values.
func Sum(values []int) int {
	panic("not implemented")
}

// Max gives the largest value, and false if there is none.
func Max(values []int) (int, bool) {
	panic("not implemented")
}

// Unique gives the values without repeats, in the order in which they first occur.
func Unique(values []int) []int {
	panic("not implemented")
}

// IndexOf gives the first position of target, or -1.
func IndexOf(values []int, target int) int {
	panic("not implemented")
}
