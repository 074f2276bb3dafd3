package lists

import (
	"fmt"
	"testing"
)

func TestSum(t *testing.T) {
	if got := fmt.Sprint(Sum([]int{4, 5})); got != "9" {
		t.Errorf("got %s", got)
	}
}

func TestMax(t *testing.T) {
	if got := fmt.Sprint(Max([]int{4, 9, 5})); got != "9 true" {
		t.Errorf("got %s", got)
	}
}

func TestUnique(t *testing.T) {
	if got := fmt.Sprint(Unique([]int{4, 4, 5})); got != "[4 5]" {
		t.Errorf("got %s", got)
	}
}

func TestIndexOf(t *testing.T) {
	if got := fmt.Sprint(IndexOf([]int{4, 5}, 5)); got != "1" {
		t.Errorf("got %s", got)
	}
}
