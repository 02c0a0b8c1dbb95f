package main

import "testing"

func TestEveryMutantStillFitsTheSource(t *testing.T) {
	for _, m := range mutants {
		if _, _, err := m.source("../.."); err != nil {
			t.Error(err)
		}
	}
}
