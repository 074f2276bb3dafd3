package lists

import (
	"fmt"
	"testing"
)

func TestHidden(t *testing.T) {
	if got := fmt.Sprint(Sum(nil), IndexOf(nil, 3), IndexOf([]int{7, 3, 3}, 3)); got != "0 -1 1" {
		t.Errorf("got %s", got)
	}
	if got := fmt.Sprint(Max([]int{-4, -2})); got != "-2 true" {
		t.Errorf("got %s", got)
	}
	if _, ok := Max(nil); ok {
		t.Error("nothing has a largest value")
	}
	if got := fmt.Sprint(Unique([]int{9, 1, 9, 5, 1})); got != "[9 1 5]" {
		t.Errorf("got %s", got)
	}
}
