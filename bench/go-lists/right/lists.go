package lists

// Sum adds up the values.
func Sum(values []int) int {
	sum := 0
	for _, value := range values {
		sum += value
	}
	return sum
}

// Max gives the largest value, and false if there is none.
func Max(values []int) (int, bool) {
	largest := 0
	for at, value := range values {
		if at == 0 || value > largest {
			largest = value
		}
	}
	return largest, len(values) > 0
}

// Unique gives the values without repeats, in the order in which they first occur.
func Unique(values []int) []int {
	var unique []int
	for at, value := range values {
		if IndexOf(values, value) == at {
			unique = append(unique, value)
		}
	}
	return unique
}

// IndexOf gives the first position of target, or -1.
func IndexOf(values []int, target int) int {
	for at, value := range values {
		if value == target {
			return at
		}
	}
	return -1
}
